thaw_component(quantized_ops thaw_core thaw_array_ops thaw_product_ops)
# A fused multiply-add rounds once where these ops are defined to round twice.
thaw_language_option(thaw_quantized_ops -ffp-contract=off)
