// The gradients of pooling, with respect to its input.
#include <cmath>

#include "absl/container/inlined_vector.h"
#include "kernels/array/gather.h"
#include "kernels/array/gradient_terms.h"
#include "kernels/nn/ops.h"
#include "kernels/nn/pool.h"
#include "kernels/nn/taps.h"
#include "kernels/simd/pooling.h"

namespace thaw::impl {
namespace {

class AveragePoolBackward final : public PoolKernel {
  Status Pool(KernelContext& context, const PoolAttrs& attrs) const override {
    THAW_ASSIGN_OR_RETURN(const Window window, attrs.ResolveAverageBackward(context));
    const Tensor grads = attrs.window.ToChannelsLast(context.input(1), context.pool());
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

StatusOr<Tensor> MaximaOfInput(const KernelContext& context, const PoolAttrs& attrs,
                               const Window& window) {
  return FindWindowMaxima(attrs.window.ToChannelsLast(context.input(0), context.pool()), window,
                          context.pool());
}

// The tuned form for float. An image is cleared just before its windows, while it is in cache.
Tensor RouteToMaxima(const Tensor& input, const Tensor& grads, const Window& window,
                     ThreadPool& pool) {
  Tensor result(DType::kFloat, input.shape());
  const int64_t image_size = input.size() / window.batch;
  const int64_t pixels = window.output_pixels();
  pool.ParallelFor(window.batch, image_size, [&](int64_t begin, int64_t end) {
    absl::InlinedVector<int64_t, 32> offsets;
    for (int64_t i = begin * pixels; i < end * pixels; ++i) {
      if (i % pixels == 0) ZeroElements(result, i / pixels * image_size, image_size);
      offsets.clear();
      PlacedWindow(window, i).ForEachTap(
          [&](int64_t /*tap*/, int64_t pixel) { offsets.push_back(pixel * window.channels); });
      AddAtMaxima(input.data<float>(), offsets, grads.data<float>() + i * window.channels,
                  window.channels, result.data<float>());
    }
  });
  return result;
}

// In 2-D, the first maximum of a window takes all of its gradient.
class MaxPoolBackward final : public PoolKernel {
  Status Pool(KernelContext& context, const PoolAttrs& attrs) const override {
    ThreadPool& pool = context.pool();
    THAW_ASSIGN_OR_RETURN(const Window window, attrs.ResolveMaxBackward(context));
    const Tensor grads = attrs.window.ToChannelsLast(context.input(2), pool);
    if (grads.dtype() == DType::kFloat && grads.size() > 0) {
      const Tensor input = attrs.window.ToChannelsLast(context.input(0), pool);
      context.SetOutput(
          0, attrs.window.FromChannelsLast(RouteToMaxima(input, grads, window, pool), pool));
      return OkStatus();
    }
    THAW_ASSIGN_OR_RETURN(const Tensor maxima, MaximaOfInput(context, attrs, window));
    Tensor result = Tensor::Zeros(grads.dtype(), window.InputShape());
    THAW_RETURN_IF_ERROR(Dispatch<kComputeReals>(grads.dtype(), [&]<typename T>() {
      const T* grad = grads.data<T>();
      for (const int64_t index : maxima.values<int64_t>()) result.data<T>()[index] += *grad++;
    }));
    context.SetOutput(0, attrs.window.FromChannelsLast(result, pool));
    return OkStatus();
  }
};

class MaxPool3DBackward final : public PoolKernel {
  Status Pool(KernelContext& context, const PoolAttrs& attrs) const override {
    THAW_ASSIGN_OR_RETURN(const Window window, attrs.ResolveMax3DBackward(context));
    const Tensor maxima = attrs.window.ToChannelsLast(context.input(1), context.pool());
    const Tensor grads = attrs.window.ToChannelsLast(context.input(2), context.pool());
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
          if (std::abs(value[c] - maximum[c]) < kNearMaximum) sum[c] += grad[c];
        }
      });
    });
    context.SetOutput(0, attrs.window.FromChannelsLast(result, context.pool()));
    return OkStatus();
  }
};

// Picks from input 2 at the places of the maxima of input 0.
class MaxPoolBackwardAdjoint final : public PoolKernel {
  Status Pool(KernelContext& context, const PoolAttrs& attrs) const override {
    ThreadPool& pool = context.pool();
    THAW_ASSIGN_OR_RETURN(const Window window, attrs.ResolveMaxBackwardAdjoint(context));
    THAW_ASSIGN_OR_RETURN(const Tensor maxima, MaximaOfInput(context, attrs, window));
    const Tensor grads = attrs.window.ToChannelsLast(context.input(2), pool);
    THAW_ASSIGN_OR_RETURN(const Tensor picked,
                          GatherAlongAxis(grads.Reshaped({grads.size()}), maxima, 0, 0, pool));
    context.SetOutput(0, attrs.window.FromChannelsLast(picked, pool));
    return OkStatus();
  }
};

Status AveragePoolBackwardGradient(GradientContext& context) {
  const std::string& name = context.call().op->name;
  context.Set(1,
              context.Op(name.substr(0, name.find("Grad")), {context.gradient()}, context.attrs()));
  return OkStatus();
}

// The ops MaxPoolGrad and MaxPoolGradGrad are linear in input 2, and each other's adjoints.
template <OpNameLiteral kAdjoint>
Status MaxPoolBackwardGradient(GradientContext& context) {
  const Term gradient = context.gradient();
  const auto alike = [&](int i) { return context.Cast(context.input(i), gradient.dtype()); };
  std::vector<Term> inputs = {alike(0), alike(1), gradient};
  for (int i = 3; i < context.num_inputs(); ++i) inputs.push_back(context.input(i));
  context.Set(2, context.Op(kAdjoint.text, inputs, context.attrs()));
  return OkStatus();
}

}  // namespace

void RegisterPoolBackwardOps(Registry& registry) {
  const auto average = [&](std::string_view name) {
    OpBuilder op = registry.Op(Cat(name, "(orig_input_shape: int32, grad: T) -> (output: T)"));
    op.Attrs("T: floats").Shape(ShapeSpelledByInput<0>);
    op.Kernel<AveragePoolBackward>().ComputeAs("T", WidenHalves);
    op.Gradient(AveragePoolBackwardGradient);
    return op;
  };
  average("AvgPoolGrad").Attrs(kPool2DWindow).Attrs(kPool2DLayout);
  average("AvgPool3DGrad").Attrs(kPool3DAttrs);

  // `window` has the inputs, if any, that give the window.
  const auto max = [&](std::string_view name, std::string_view window = "") {
    OpBuilder op = registry.Op(
        Cat(name, "(orig_input: T, orig_output: T, grad: T", window, ") -> (output: T)"));
    op.Attrs("T: reals = float").ComputeAs("T", WidenNarrow);
    if (name.find("GradGrad") == std::string_view::npos) {
      op.Shape(SameAsInput<0>).Kernel<MaxPoolBackward>();
    } else {
      op.Shape(SameAsInput<1>).Kernel<MaxPoolBackwardAdjoint>();
    }
    return op;
  };
  const std::string planar =
      Cat(kPool2DWindow, "; ", kExplicitPoolPadding, "; data_format: {'NHWC', 'NCHW'} = 'NHWC'");
  constexpr std::string_view kWindowInputs = ", ksize: int32, strides: int32";
  max("MaxPoolGrad").Attrs(planar).Gradient(MaxPoolBackwardGradient<"MaxPoolGradGrad">);
  max("MaxPoolGradGrad").Attrs(planar).Gradient(MaxPoolBackwardGradient<"MaxPoolGrad">);
  max("MaxPoolGradV2", kWindowInputs)
      .Attrs(kPool2DLayout)
      .Gradient(MaxPoolBackwardGradient<"MaxPoolGradGradV2">);
  max("MaxPoolGradGradV2", kWindowInputs)
      .Attrs(kPool2DLayout)
      .Gradient(MaxPoolBackwardGradient<"MaxPoolGradV2">);
  max("MaxPool3DGradGrad").Attrs(kPool3DAttrs).Gradient(MaxPoolBackwardGradient<"MaxPool3DGrad">);
  registry.Op("MaxPool3DGrad(orig_input: TInput, orig_output: TInput, grad: T) -> (output: T)")
      .Attrs("T: {halves, float} = float; TInput: {halves, float} = float")
      .Attrs(kPool3DAttrs)
      .Shape(SameAsInput<>)
      .Kernel<MaxPool3DBackward>()
      .ComputeAs("T", WidenHalves)
      .ComputeAs("TInput", WidenHalves)
      .Gradient(MaxPoolBackwardGradient<"MaxPool3DGradGrad">);
}

}  // namespace thaw::impl
