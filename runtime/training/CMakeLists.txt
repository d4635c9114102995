thaw_component(training thaw_runtime thaw_autodiff)
target_link_libraries(thaw_training PRIVATE thaw_proto absl::str_format)
