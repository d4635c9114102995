thaw_component(wiring thaw_kernels thaw_formats thaw_runtime)
if(THAW_MODELS)
  thaw_replace_source(thaw_wiring restore_by_rules.cc
                      ${PROJECT_SOURCE_DIR}/api/small/without_conversion.cc)
  thaw_replace_source(thaw_wiring watchers.cc ${PROJECT_SOURCE_DIR}/api/small/without_watchers.cc)
else()
  target_link_libraries(thaw_wiring PUBLIC thaw_conversion thaw_diagnosis thaw_drawing
                        thaw_export thaw_memory thaw_monitoring thaw_training)
endif()
