thaw_component(autodiff_ops thaw_core)
target_link_libraries(thaw_autodiff_ops PRIVATE thaw_containers_ops thaw_math_ops thaw_product_ops
                      thaw_segment_ops)
