thaw_component(runtime thaw_autodiff thaw_io)
