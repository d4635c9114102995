thaw_component(training thaw_runtime thaw_autodiff thaw_monitoring thaw_ranks)
    target_link_libraries(thaw_training PRIVATE thaw_proto absl::str_format)
