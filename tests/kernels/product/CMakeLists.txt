thaw_tests(product thaw_product_ops)
