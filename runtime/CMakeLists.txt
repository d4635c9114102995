thaw_component(runtime thaw_passes)
