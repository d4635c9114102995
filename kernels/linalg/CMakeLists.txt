find_package(Eigen3 3.4 REQUIRED NO_MODULE)

thaw_component(linalg_ops thaw_core)
target_link_libraries(thaw_linalg_ops PRIVATE Eigen3::Eigen)
