thaw_component(core absl::status absl::statusor absl::strings Threads::Threads)
