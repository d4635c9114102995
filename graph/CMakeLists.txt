thaw_component(graph thaw_core absl::flat_hash_map absl::flat_hash_set)
