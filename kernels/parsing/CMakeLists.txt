thaw_component(parsing_ops thaw_core)
