set(families
    activation array audio autodiff checkpoint containers control ctc cudnn_rnn image linalg math nn
    optimizers parsing product quantized ragged random ranks rnn segment sparse state strings tables)

if(THAW_SANITIZER STREQUAL "address")
  add_compile_options(-fno-sanitize-coverage=trace-cmp)  # It would be most of each inner loop.
endif()

add_subdirectory(simd)
thaw_component(kernels thaw_core)
if(THAW_MODELS)
  set(families ${THAW_KEPT_FAMILIES})
  thaw_replace_source(thaw_kernels builtin_ops.cc ${PROJECT_BINARY_DIR}/small/builtin_ops.cc)
endif()
foreach(family IN LISTS families)
  add_subdirectory(${family})
  target_link_libraries(thaw_kernels PRIVATE thaw_${family}_ops)
endforeach()
add_subdirectory(cuda)
target_link_libraries(thaw_kernels PUBLIC thaw_gpu_kernels)
