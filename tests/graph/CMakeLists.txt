thaw_tests(graph thaw_graph)
