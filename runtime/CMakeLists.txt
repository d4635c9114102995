thaw_component(runtime thaw_graph)
