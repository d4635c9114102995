thaw_component(product_ops thaw_core thaw_simd)
