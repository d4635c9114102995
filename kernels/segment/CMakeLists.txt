thaw_component(segment_ops thaw_core)
