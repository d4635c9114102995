thaw_component(core absl::cord absl::status absl::statusor absl::str_format absl::strings Threads::Threads
               ${CMAKE_DL_LIBS})
