thaw_component(array_ops thaw_core)
