thaw_component(core absl::cord absl::status absl::statusor absl::strings Threads::Threads)
