#include "kernels/cuda/product/tail.h"

#include <optional>
#include <utility>
#include <vector>

#include "kernels/array/strided_view.h"
#include "kernels/cuda/product/tail_args.h"

namespace thaw::impl::gpu {
namespace {

// Possible where the addend is broadcast only along leading and trailing axes.
std::optional<TailOperand> AsTailOperand(Gpu& gpu, const Tensor& addend, const Shape& shape) {
  int trailing = 0;
  while (trailing < addend.rank() && addend.dim(addend.rank() - 1 - trailing) == 1) ++trailing;
  int leading = 0;
  while (leading < addend.rank() - trailing && addend.dim(leading) == 1) ++leading;
  const int end = shape.rank() - trailing;
  if (shape.Product(shape.rank() - addend.rank() + leading, end) != addend.size()) return {};
  return TailOperand{gpu.In(addend), Divisor(shape.Product(end, shape.rank())),
                     Divisor(addend.size())};
}

// For TensorFlow's fused ops, whose first inputs have an element for each channel.
TailArgs LeadOfTail(KernelContext& context, const ProductTail& tail, Tensor& product,
                    int channel_axis) {
  Gpu& gpu = Gpu::Of(context);
  TailArgs args = {product.dtype(), gpu.Out(product), product.size()};
  if (tail.lead() == ProductTail::Lead::kNothing) return args;
  const TailOperand first = {gpu.In(context.input(2)),
                             Divisor(product.shape().Product(channel_axis + 1, product.rank())),
                             Divisor(product.dim(channel_axis))};
  if (tail.lead() == ProductTail::Lead::kBiasAdd) {
    args.addends[args.addend_count++] = first;
    return args;
  }
  args.scale = first;
  args.offset = gpu.In(context.input(3));
  args.mean = gpu.In(context.input(4));
  args.variance = gpu.In(context.input(5));
  args.epsilon = tail.epsilon();
  return args;
}

}  // namespace

Tensor Repeated(Gpu& gpu, const Tensor& tensor, const Shape& shape) {
  if (tensor.size() == shape.num_elements()) return tensor.Reshaped(shape);
  return ReadView(tensor, *StridedView::Broadcast(tensor.shape(), shape), gpu.pool());
}

Status FinishProduct(KernelContext& context, const ProductTail& tail, Tensor product,
                     int channel_axis) {
  if (!tail.is_fused()) {
    context.SetOutput(0, std::move(product));
    return OkStatus();
  }
  Gpu& gpu = Gpu::Of(context);
  Shape shape = product.shape();
  for (int i = tail.first_addend(); i < context.num_inputs(); ++i) {
    THAW_ASSIGN_OR_RETURN(shape, BroadcastShapes(shape, context.input(i).shape()));
  }
  Tensor& output = context.SetOutput(0, Repeated(gpu, product, shape));
  if (output.size() == 0) return OkStatus();

  TailArgs args = LeadOfTail(context, tail, output, channel_axis);
  std::vector<Tensor> repeated;
  for (int i = tail.first_addend(); i < context.num_inputs(); ++i) {
    if (args.addend_count == TailArgs::kMostAddends) {
      gpu.Launch(args);
      args = {args.dtype, args.values, args.count};
    }
    std::optional<TailOperand> addend = AsTailOperand(gpu, context.input(i), shape);
    if (!addend) {
      addend = {gpu.In(repeated.emplace_back(Repeated(gpu, context.input(i), shape))), Divisor(1),
                Divisor(output.size())};
    }
    args.addends[args.addend_count++] = *addend;
  }
  args.activation = tail.activation();
  gpu.Launch(args);
  return OkStatus();
}

}  // namespace thaw::impl::gpu
