thaw_component(state_ops thaw_core)
