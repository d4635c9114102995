thaw_component(passes thaw_graph)
