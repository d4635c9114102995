thaw_component(math_ops thaw_core)
