thaw_component(sparse_ops thaw_core)
