thaw_component(random_ops thaw_core)
