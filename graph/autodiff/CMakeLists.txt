thaw_component(autodiff thaw_passes)
