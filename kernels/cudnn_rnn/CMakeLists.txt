thaw_component(cudnn_rnn_ops thaw_core thaw_simd thaw_product_ops thaw_random_ops thaw_rnn_ops)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")  # Under the pragma, clang cannot see structured bindings.
  thaw_language_option(thaw_cudnn_rnn_ops -fopenmp-simd)  # Only the pragma.
endif()
