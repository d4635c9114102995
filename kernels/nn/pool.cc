#include "kernels/nn/pool.h"

#include <limits>

#include "kernels/nn/ops.h"
#include "kernels/nn/taps.h"
#include "kernels/simd/pooling.h"

namespace thaw::impl {
namespace {

void PoolFloats(PoolKind kind, const Tensor& input, const Window& window, Tensor& output,
                ThreadPool& pool) {
  const WindowAxis& width = window.width();
  const int64_t row_size = width.output * window.channels;
  const double cost = static_cast<double>(window.taps()) * (row_size / 8.0 + width.output);
  pool.ParallelFor(output.size() / row_size, cost, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      const PlacedWindow placed(window, row * width.output);
      const int64_t first_pixel = placed.RowStart(placed.taps(0).first, placed.taps(1).first);
      PoolRow(kind,
              {.data = input.data<float>() + first_pixel * window.channels,
               .planes = placed.taps(0).count(),
               .plane_stride = window.height().input * width.input * window.channels,
               .rows = placed.taps(1).count(),
               .width = width.input,
               .channels = window.channels,
               .windows = width.output,
               .window_size = width.size,
               .stride = width.stride,
               .pad_before = width.pad_before},
              output.data<float>() + row * row_size);
    }
  });
}

template <typename T>
void PoolPixel(PoolKind kind, const PlacedWindow& placed, const T* input, std::span<T> output) {
  using Limits = std::numeric_limits<T>;
  const T least = Limits::has_infinity ? -Limits::infinity() : Limits::lowest();
  std::ranges::fill(output, kind == PoolKind::kMax ? least : 0);
  placed.ForEachTap([&](int64_t /*tap*/, int64_t pixel) {
    const T* next = input + pixel * output.size();
    for (T& pooled : output) {
      const T value = *next++;
      if (kind == PoolKind::kAverage) {
        pooled += value;
      } else if (pooled < value || std::isnan(value)) {
        pooled = value;
      }
    }
  });
  if (kind == PoolKind::kMax) return;
  for (T& sum : output) sum /= placed.live_taps();
}

// The narrow types all fit in a float, which has the tuned loops.
DType PoolingType(DType dtype) {
  if (SizeOf(dtype) < 4) return DType::kFloat;
  return dtype == DType::kInt32 ? DType::kInt64 : dtype;
}

StatusOr<Tensor> PoolWindowsOf(PoolKind kind, const Tensor& input, const Window& window,
                               ThreadPool& pool) {
  Tensor output(input.dtype(), window.OutputShape(window.channels));
  if (output.size() == 0) return output;
  if (input.dtype() == DType::kFloat) {
    PoolFloats(kind, input, window, output, pool);
    return output;
  }
  THAW_RETURN_IF_ERROR(Dispatch<DType::kDouble | DType::kInt64>(input.dtype(), [&]<typename T>() {
    const int64_t channels = window.channels;
    const double cost = static_cast<double>(window.taps()) * channels;
    pool.ParallelFor(output.size() / channels, cost, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        PoolPixel(kind, PlacedWindow(window, i), input.data<T>(),
                  output.values<T>().subspan(i * channels, channels));
      }
    });
  }));
  return output;
}

// Pools the groups as if each were an image of one row and one channel.
StatusOr<Tensor> PoolChannelGroups(PoolKind kind, const Tensor& input, int64_t group,
                                   ThreadPool& pool) {
  Shape shape = input.shape();
  shape.back() /= group;
  Window window = {.batch = 1, .channels = 1};
  window.axes[2] = {
      .input = input.size(), .output = input.size() / group, .size = group, .stride = group};
  THAW_ASSIGN_OR_RETURN(const Tensor output, PoolWindowsOf(kind, input, window, pool));
  return output.Reshaped(shape);
}

class ForwardPool final : public PoolKernel {
 public:
  explicit ForwardPool(PoolKind kind) : kind_(kind) {}

 private:
  Status Pool(KernelContext& context, const PoolAttrs& attrs) const override {
    THAW_ASSIGN_OR_RETURN(const Window window, attrs.ResolveForward(context.input(0).shape()));
    ThreadPool& pool = context.pool();
    const Tensor input = attrs.window.ToChannelsLast(context.input(0), pool);
    THAW_ASSIGN_OR_RETURN(const Tensor output,
                          attrs.channel_group > 1
                              ? PoolChannelGroups(kind_, input, attrs.channel_group, pool)
                              : PoolWindowsOf(kind_, input, window, pool));
    context.SetOutput(0, attrs.window.FromChannelsLast(output, pool));
    return OkStatus();
  }

  PoolKind kind_;
};

class MaxPoolWithArgmax final : public PoolKernel {
  Status Pool(KernelContext& context, const PoolAttrs& attrs) const override {
    const Tensor& input = context.input(0);
    THAW_ASSIGN_OR_RETURN(const Window window, attrs.Resolve(input.shape()));
    THAW_ASSIGN_OR_RETURN(Tensor maxima, FindWindowMaxima(input, window, context.pool()));
    Tensor& output = context.Allocate(0, maxima.shape());
    const int64_t span = ArgmaxSpan(context.attrs(), window);
    for (int64_t i = 0; i < maxima.size(); ++i) {
      int64_t& index = maxima.data<int64_t>()[i];
      CopyElements(input, index, output, i, 1);
      index %= span;
    }
    context.SetOutput(1, Convert(maxima, context.output_type(1)));
    return OkStatus();
  }
};

Status PoolShape(ShapeContext& context) {
  Attrs node_attrs = context.attrs();
  if (!node_attrs.Has("ksize")) {
    if (context.value(1) == nullptr || context.value(2) == nullptr) {
      context.Set(0, {context.input(0).dim(0), kUnknown, kUnknown, kUnknown});
      return OkStatus();
    }
    node_attrs = WithWindowInputs(node_attrs, *context.value(1), *context.value(2));
  }
  THAW_ASSIGN_OR_RETURN(const PoolAttrs attrs, PoolAttrs::Parse(node_attrs));
  int64_t channels = context.input(0).dim(attrs.window.channel_axis());
  if (channels != kUnknown) channels /= attrs.channel_group;
  THAW_ASSIGN_OR_RETURN(const PartialShape shape,
                        attrs.window.InferOutput(context.input(0), attrs.sizes, channels));
  for (int i = 0; i < context.num_outputs(); ++i) context.Set(i, shape);
  return OkStatus();
}

Status MaxPoolGradient(GradientContext& context) {
  std::vector<Term> inputs = {context.input(0), context.output(), context.gradient()};
  for (int i = 1; i < context.num_inputs(); ++i) inputs.push_back(context.input(i));
  const std::string_view op = context.call().op->name == "MaxPool3D" ? "MaxPool3DGrad"
                              : context.num_inputs() > 1             ? "MaxPoolGradV2"
                                                                     : "MaxPoolGrad";
  context.Set(0, context.Op(op, inputs, context.attrs()));
  return OkStatus();
}

Status AveragePoolGradient(GradientContext& context) {
  context.Set(0,
              context.Op(context.call().op->name + "Grad",
                         {context.ShapeOf(context.input(0)), context.gradient()}, context.attrs()));
  return OkStatus();
}

}  // namespace

StatusOr<Tensor> FindWindowMaxima(const Tensor& input, const Window& window, ThreadPool& pool) {
  const int64_t channels = window.channels;
  Tensor maxima(DType::kInt64, window.OutputShape(channels));
  if (maxima.size() == 0) return maxima;
  THAW_RETURN_IF_ERROR(Dispatch<kComputeReals>(input.dtype(), [&]<typename T>() {
    const T* values = input.data<T>();
    const double cost = 2.0 * static_cast<double>(window.taps()) * channels;
    pool.ParallelFor(maxima.size() / channels, cost, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        int64_t* best = maxima.data<int64_t>() + i * channels;
        bool is_first = true;
        PlacedWindow(window, i).ForEachTap([&](int64_t /*tap*/, int64_t pixel) {
          if (std::exchange(is_first, false)) std::iota(best, best + channels, pixel * channels);
          for (int64_t c = 0, at = pixel * channels; c < channels; ++c, ++at) {
            best[c] = values[best[c]] < values[at] ? at : best[c];
          }
        });
      }
    });
  }));
  return maxima;
}

void RegisterPoolOps(Registry& registry) {
  constexpr std::string_view kMaxPoolAttrs =
      "T: {floats, signed, uint8, uint16, qint8} = float;"
      "data_format: {'NHWC', 'NCHW', 'NCHW_VECT_C'} = 'NHWC'";
  const auto declare = [&](std::string_view signature, PoolKind kind) {
    OpBuilder op = registry.Op(signature);
    op.Shape(PoolShape).Kernel<ForwardPool>(kind).ComputeAs("T", PoolingType);
    op.Gradient(kind == PoolKind::kMax ? MaxPoolGradient : AveragePoolGradient);
    return op;
  };
  declare("MaxPool(input: T) -> (output: T)", PoolKind::kMax)
      .Attrs(kMaxPoolAttrs)
      .Attrs(kPool2DWindow)
      .Attrs(kExplicitPoolPadding);
  declare("MaxPoolV2(input: T, ksize: int32, strides: int32) -> (output: T)", PoolKind::kMax)
      .Attrs(kMaxPoolAttrs)
      .Attrs("padding: {'SAME', 'VALID'}");
  declare("MaxPool3D(input: T) -> (output: T)", PoolKind::kMax)
      .Attrs("T: {halves, float}")
      .Attrs(kPool3DAttrs);
  declare("AvgPool(value: T) -> (output: T)", PoolKind::kAverage)
      .Attrs("T: floats")
      .Attrs(kPool2DWindow)
      .Attrs(kPool2DLayout);
  declare("AvgPool3D(input: T) -> (output: T)", PoolKind::kAverage)
      .Attrs("T: floats")
      .Attrs(kPool3DAttrs);
  registry.Op("MaxPoolWithArgmax(input: T) -> (output: T, argmax: Targmax)")
      .Attrs(
          "T: reals; Targmax: indices = int64; padding: {'SAME', 'VALID'};"
          "include_batch_in_index: bool = false")
      .Attrs(kPool2DWindow)
      .Shape(PoolShape)
      .Kernel<MaxPoolWithArgmax>()
      .ComputeAs("T", WidenNarrow)
      .Gradient(MaxPoolGradient);
}

}  // namespace thaw::impl
