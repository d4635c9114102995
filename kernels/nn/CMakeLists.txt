thaw_component(nn_ops thaw_core)
