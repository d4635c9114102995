thaw_component(rnn_ops thaw_core thaw_simd)
thaw_language_option(thaw_rnn_ops -fopenmp-simd)  # Only the pragma: no OpenMP library.
