thaw_component(graph thaw_core)
