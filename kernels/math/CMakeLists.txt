find_package(Eigen3 REQUIRED NO_MODULE)

thaw_component(math_ops thaw_core thaw_simd)
target_link_libraries(thaw_math_ops PRIVATE thaw_containers_ops Eigen3::Eigen)
