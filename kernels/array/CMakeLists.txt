thaw_component(array_ops thaw_core thaw_containers_ops absl::flat_hash_map absl::inlined_vector)
