thaw_component(image_ops thaw_core)
