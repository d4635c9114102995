thaw_component(control_ops thaw_core)
