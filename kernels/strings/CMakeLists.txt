thaw_component(strings_ops thaw_core)
