thaw_component(core absl::cord absl::inlined_vector absl::status absl::statusor absl::str_format absl::strings Threads::Threads
               ${CMAKE_DL_LIBS})
# These are `new` and `new[]`; see memory_guard.cc.
target_link_options(thaw_core INTERFACE
                    LINKER:--wrap=_Znwm,--wrap=_Znam,--undefined=__wrap__Znwm)
