thaw_component(array_ops thaw_core absl::flat_hash_map absl::inlined_vector)
