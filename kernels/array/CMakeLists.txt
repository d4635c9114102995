thaw_component(array_ops thaw_core absl::inlined_vector)
