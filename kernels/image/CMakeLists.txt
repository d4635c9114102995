find_package(GIF REQUIRED)
find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)

thaw_component(image_ops thaw_io thaw_array_ops GIF::GIF JPEG::JPEG PNG::PNG)
