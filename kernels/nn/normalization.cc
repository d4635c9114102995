#include "kernels/nn/normalization.h"

namespace thaw::impl {

StatusOr<ChannelSizes> CheckChannels(const KernelContext& context, bool channels_first,
                                     int first_vector, int end_vector) {
  const Shape& shape = context.input(0).shape();
  THAW_REQUIRE(shape.rank() == 4 || shape.rank() == 5, "the input must have rank 4 or 5, but has ",
               "shape ", shape);
  const int axis = channels_first ? 1 : shape.rank() - 1;
  for (int i = first_vector; i < end_vector; ++i) {
    THAW_REQUIRE(context.input(i).shape() == Shape{shape[axis]}, "'",
                 context.call().input_arg(i).name, "' must have one element for each of the ",
                 shape[axis], " channels, but has shape ", context.input(i).shape());
  }
  if (shape.num_elements() == 0) return ChannelSizes{0, shape[axis], 1};
  return ChannelSizes{shape.Product(0, axis), shape[axis], shape.Product(axis + 1, shape.rank())};
}

bool NormalizesAxisOne(const Attrs& attrs) { return attrs.String("data_format").starts_with("NC"); }

StatusOr<ChannelSizes> CheckBatchNorm(const KernelContext& context) {
  const Attrs& attrs = context.attrs();
  const bool reads_statistics =
      !attrs.Bool("is_training") || attrs.Float("exponential_avg_factor") != 1;
  return CheckChannels(context, NormalizesAxisOne(attrs), 1, reads_statistics ? 5 : 3);
}

StatusOr<ChannelSizes> CheckBatchNormGrad(const KernelContext& context) {
  const Shape& shape = context.input(0).shape();
  THAW_REQUIRE(shape == context.input(1).shape(), "y_backprop has shape ", shape,
               ", but x has shape ", context.input(1).shape());
  return CheckChannels(context, NormalizesAxisOne(context.attrs()), 2, 5);
}

Status CheckLocalResponse(const KernelContext& context) {
  const Shape& shape = context.input(0).shape();
  const int64_t radius = context.attrs().Int("depth_radius");
  THAW_REQUIRE(radius >= 0, "depth_radius must not be negative, but is ", radius);
  for (int i = 0; i < context.num_inputs(); ++i) {
    THAW_REQUIRE(shape.rank() == 4 && context.input(i).shape() == shape,
                 "the inputs must have one shape of rank 4, but '",
                 context.call().input_arg(i).name, "' has shape ", context.input(i).shape());
  }
  return OkStatus();
}

}  // namespace thaw::impl
