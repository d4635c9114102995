thaw_tests(simd thaw_simd)
