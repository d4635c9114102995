// The gradients of pooling, with respect to its input.
#include <cmath>

#include "kernels/nn/ops.h"
#include "kernels/nn/pool.h"
#include "kernels/nn/taps.h"

namespace thaw::impl {
namespace {

// An input that must have the shape of the forward result, with its channels last.
StatusOr<Tensor> PooledInput(const KernelContext& context, int index, const PoolAttrs& attrs,
                             const Shape& input_shape) {
  const Tensor& pooled = context.input(index);
  THAW_ASSIGN_OR_RETURN(
      const PartialShape shape,
      attrs.window.InferOutput(input_shape, attrs.sizes, input_shape[attrs.window.channel_axis()]));
  THAW_REQUIRE(pooled.shape() == shape.dims(), "'", context.call().input_arg(index).name,
               "' has shape ", pooled.shape(), ", but pooling ", input_shape, " gives ", shape);
  return attrs.window.ToChannelsLast(pooled, context.pool());
}

// Calls `body(placed, output_pixel)` for every window. Windows overlap, so an image is one task.
template <typename Body>
void ForEachWindowByImage(const Window& window, ThreadPool& pool, const Body& body) {
  if (window.channels == 0 || window.output_pixels() == 0) return;
  const int64_t pixels = window.output_pixels();
  const double cost = static_cast<double>(window.taps()) * pixels * window.channels;
  pool.ParallelFor(window.batch, cost, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin * pixels; i < end * pixels; ++i) body(PlacedWindow(window, i), i);
  });
}

class AveragePoolBackward final : public PoolKernel {
  Status Pool(KernelContext& context, const PoolAttrs& attrs) const override {
    THAW_ASSIGN_OR_RETURN(const Shape shape, ShapeFromTensor(context.input(0), "orig_input_shape"));
    THAW_ASSIGN_OR_RETURN(const Window window, attrs.Resolve(shape));
    THAW_ASSIGN_OR_RETURN(const Tensor grads, PooledInput(context, 1, attrs, shape));
    Tensor result = Tensor::Zeros(grads.dtype(), window.InputShape());
    const int64_t channels = window.channels;
    THAW_RETURN_IF_ERROR(Dispatch<kWideFloats>(grads.dtype(), [&]<typename T>() {
      ForEachWindowByImage(window, context.pool(), [&](const PlacedWindow& placed, int64_t i) {
        const T share = T{1} / placed.live_taps();
        const T* grad = grads.data<T>() + i * channels;
        placed.ForEachTap([&](int64_t /*tap*/, int64_t pixel) {
          T* sum = result.data<T>() + pixel * channels;
          for (int64_t c = 0; c < channels; ++c) sum[c] += grad[c] * share;
        });
      });
    }));
    context.SetOutput(0, attrs.window.FromChannelsLast(result, context.pool()));
    return OkStatus();
  }
};

// In 2-D, the first maximum of a window takes all of its gradient.
class MaxPoolBackward final : public PoolKernel {
  Status Pool(KernelContext& context, const PoolAttrs& attrs) const override {
    const Shape& shape = context.input(0).shape();
    ThreadPool& pool = context.pool();
    THAW_ASSIGN_OR_RETURN(const Window window, attrs.Resolve(shape));
    THAW_ASSIGN_OR_RETURN(const Tensor grads, PooledInput(context, 2, attrs, shape));
    THAW_REQUIRE(context.input(1).shape() == context.input(2).shape(), "orig_output has shape ",
                 context.input(1).shape(), ", but grad has shape ", context.input(2).shape());
    THAW_ASSIGN_OR_RETURN(
        const Tensor maxima,
        FindWindowMaxima(attrs.window.ToChannelsLast(context.input(0), pool), window, pool));
    Tensor result = Tensor::Zeros(grads.dtype(), window.InputShape());
    THAW_RETURN_IF_ERROR(Dispatch<kComputeReals>(grads.dtype(), [&]<typename T>() {
      const T* grad = grads.data<T>();
      for (const int64_t index : maxima.values<int64_t>()) result.data<T>()[index] += *grad++;
    }));
    context.SetOutput(0, attrs.window.FromChannelsLast(result, pool));
    return OkStatus();
  }
};

// In 3-D, TensorFlow gives the whole gradient to every element that is near the maximum.
class MaxPool3DBackward final : public PoolKernel {
  Status Pool(KernelContext& context, const PoolAttrs& attrs) const override {
    constexpr float kNear = 1e-5F;
    const Shape& shape = context.input(0).shape();
    THAW_ASSIGN_OR_RETURN(const Window window, attrs.Resolve(shape));
    THAW_ASSIGN_OR_RETURN(const Tensor maxima, PooledInput(context, 1, attrs, shape));
    THAW_ASSIGN_OR_RETURN(const Tensor grads, PooledInput(context, 2, attrs, shape));
    const Tensor input = attrs.window.ToChannelsLast(context.input(0), context.pool());
    Tensor result = Tensor::Zeros(DType::kFloat, input.shape());
    const int64_t channels = window.channels;
    ForEachWindowByImage(window, context.pool(), [&](const PlacedWindow& placed, int64_t i) {
      const float* maximum = maxima.data<float>() + i * channels;
      const float* grad = grads.data<float>() + i * channels;
      placed.ForEachTap([&](int64_t /*tap*/, int64_t pixel) {
        const float* value = input.data<float>() + pixel * channels;
        float* sum = result.data<float>() + pixel * channels;
        for (int64_t c = 0; c < channels; ++c) {
          if (std::abs(value[c] - maximum[c]) < kNear) sum[c] += grad[c];
        }
      });
    });
    context.SetOutput(0, attrs.window.FromChannelsLast(result, context.pool()));
    return OkStatus();
  }
};

}  // namespace

void RegisterPoolBackwardOps(Registry& registry) {
  const auto average = [&](std::string_view name) {
    OpBuilder op = registry.Op(Cat(name, "(orig_input_shape: int32, grad: T) -> (output: T)"));
    op.Attrs("T: floats").Shape(ShapeSpelledByInput<0>);
    op.Kernel<AveragePoolBackward>().ComputeAs("T", WidenHalves);
    return op;
  };
  average("AvgPoolGrad").Attrs(kPool2DWindow).Attrs(kPool2DLayout);
  average("AvgPool3DGrad").Attrs(kPool3DAttrs);

  const auto max = [&](std::string_view head) {
    OpBuilder op = registry.Op(Cat(head, " -> (output: T)"));
    op.Attrs("T: reals = float").Shape(SameAsInput<>);
    op.Kernel<MaxPoolBackward>().ComputeAs("T", WidenNarrow);
    return op;
  };
  max("MaxPoolGrad(orig_input: T, orig_output: T, grad: T)")
      .Attrs(kPool2DWindow)
      .Attrs(kExplicitPoolPadding)
      .Attrs("data_format: {'NHWC', 'NCHW'} = 'NHWC'");
  max("MaxPoolGradV2(orig_input: T, orig_output: T, grad: T, ksize: int32, strides: int32)")
      .Attrs(kPool2DLayout);
  registry.Op("MaxPool3DGrad(orig_input: TInput, orig_output: TInput, grad: T) -> (output: T)")
      .Attrs("T: {halves, float} = float; TInput: {halves, float} = float")
      .Attrs(kPool3DAttrs)
      .Shape(SameAsInput<>)
      .Kernel<MaxPool3DBackward>()
      .ComputeAs("T", WidenHalves)
      .ComputeAs("TInput", WidenHalves);
}

}  // namespace thaw::impl
