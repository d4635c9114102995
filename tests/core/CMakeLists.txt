thaw_tests(core thaw_core)
