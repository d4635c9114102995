thaw_component(linalg_ops thaw_core)
