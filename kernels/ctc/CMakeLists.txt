thaw_component(ctc_ops thaw_core)
