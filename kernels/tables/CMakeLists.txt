thaw_component(tables_ops thaw_io thaw_state_ops absl::flat_hash_map)
