thaw_component(runtime thaw_passes thaw_io)
