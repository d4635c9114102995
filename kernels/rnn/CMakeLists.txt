thaw_component(rnn_ops thaw_core thaw_simd)
target_compile_options(thaw_rnn_ops PRIVATE -fopenmp-simd)  # Only the pragma: no OpenMP library.
