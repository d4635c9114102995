// _Conv2DThenDepthwise: a convolution and the depthwise one that reads it, each with a bias and a
// clamp. A large image between them is made a band of rows at a time, and never leaves the cache.
#include <algorithm>
#include <cstring>
#include <memory>
#include <string_view>

#include "core/op.h"
#include "core/packing_kernel.h"
#include "kernels/product/convolution_geometry.h"
#include "kernels/product/convolution_memory.h"
#include "kernels/product/convolve.h"
#include "kernels/product/float_convolution.h"
#include "kernels/product/float_depthwise.h"
#include "kernels/product/ops.h"

namespace thaw::impl {
namespace {

constexpr int64_t kBandElements = 64 << 10;

// The attributes of one of the two convolutions.
struct PairStage {
  static StatusOr<PairStage> Parse(const Attrs& attrs, std::string_view prefix) {
    Attrs own;
    for (const char* name : {"strides", "padding", "explicit_paddings", "dilations", "clamp"}) {
      own.Set(name, attrs.Get(Cat(prefix, name)));
    }
    const std::vector<float>& clamp = own.Floats("clamp");
    THAW_REQUIRE(clamp.size() == 2, prefix, "clamp must have two entries, but is ", clamp);
    THAW_ASSIGN_OR_RETURN(WindowAttrs window, WindowAttrs::Parse(own, 2));
    return PairStage{std::move(window), {.low = clamp[0], .high = clamp[1]}};
  }

  WindowAttrs window;
  Activation clamp;
};

// Some rows of one image's output, as a convolution of only the input rows that they read.
struct RowBand {
  RowBand(const Window& whole, int64_t first, int64_t end) : window(whole) {
    const WindowAxis& axis = whole.height();
    const int64_t start = axis.InputAt(first, 0);
    const int64_t stop = axis.InputAt(end - 1, axis.size - 1) + 1;
    first_input = std::clamp<int64_t>(start, 0, axis.input);
    end_input = std::clamp<int64_t>(stop, 0, axis.input);
    window.batch = 1;
    WindowAxis& part = window.axes[1];
    part.input = end_input - first_input;
    part.output = end - first;
    part.pad_before = first_input - start;
    part.pad_after = stop - end_input;
  }

  Window window;
  int64_t first_input = 0;
  int64_t end_input = 0;
};

// Whether each window reads some of the image, and windows leave no rows out between them.
bool CoversRows(const WindowAxis& axis) {
  return axis.dilation == 1 && axis.stride <= axis.size && axis.pad_before < axis.size &&
         axis.InputAt(axis.output - 1, 0) < axis.input;
}

// One run, with checked shapes.
struct PairJob {
  void RunWhole() const;
  // For rows of the output, which are numbered through the whole batch.
  void RunInBands(int64_t row, int64_t end) const;

  const Tensor& input;
  const ConstantFilter& filter;
  const Window& first;
  Epilogue first_tail;
  const float* depthwise_filter;
  const Window& second;
  Epilogue second_tail;
  Tensor& output;
  ThreadPool& pool;
};

void PairJob::RunWhole() const {
  Tensor between(DType::kFloat, second.InputShape());
  if (!FinishEmptyConvolution(input, first_tail, between)) {
    filter.Convolve(input, first, first_tail, between.data<float>(), pool);
  }
  if (FinishEmptyConvolution(between, second_tail, output)) return;
  ConvolveFloatsDepthwise(between, depthwise_filter, second.channels, second, second_tail,
                          output.data<float>(), pool);
}

void PairJob::RunInBands(int64_t row, int64_t end) const {
  const WindowAxis& height = second.height();
  const int64_t input_row = first.width().input * first.channels;
  const int64_t between_row = second.width().input * second.channels;
  const int64_t output_row = second.width().output * second.channels;
  // An even number, as the depthwise loops take two rows at once.
  const int64_t most = 2 * std::max<int64_t>(kBandElements / (2 * height.stride * between_row), 1);
  Tensor between(DType::kFloat, {(most - 1) * height.stride + height.size, between_row});
  auto* const rows = between.data<float>();
  int64_t held_first = 0;
  int64_t held_end = 0;
  while (row < end) {
    const int64_t y = row % height.output;
    const int64_t count = std::min({most, end - row, height.output - y});
    const RowBand band(second, y, y + count);
    const int64_t kept = y == 0 ? 0 : std::max<int64_t>(held_end - band.first_input, 0);
    if (kept > 0) {
      std::memmove(rows, rows + (band.first_input - held_first) * between_row,
                   kept * between_row * sizeof(float));
    }
    if (band.first_input + kept < band.end_input) {
      const RowBand fresh(first, band.first_input + kept, band.end_input);
      const int64_t start = row / height.output * first.height().input + fresh.first_input;
      filter.Convolve(input.View(start * input_row, fresh.window.InputShape()), fresh.window,
                      first_tail, rows + kept * between_row, pool);
    }
    ConvolveFloatsDepthwise(between, depthwise_filter, second.channels, band.window, second_tail,
                            output.data<float>() + row * output_row, pool);
    held_first = band.first_input;
    held_end = band.end_input;
    row += count;
  }
}

class ConvolutionPair final : public Kernel, public PackingKernel {
 public:
  Status Prepare(PrepareContext& context) override {
    THAW_ASSIGN_OR_RETURN(first_, PairStage::Parse(context.attrs(), ""));
    THAW_ASSIGN_OR_RETURN(second_, PairStage::Parse(context.attrs(), "depthwise_"));
    const Tensor* filter = context.constant(1);
    if (filter == nullptr || filter->rank() != 4 || filter->size() == 0) return OkStatus();
    filter_ = context.Derive<ConstantFilter>(
        1, Cat(filter->shape()), [&] { return ConstantFilter(*filter, context.pool()); });
    context.ReleaseConstant(1);
    return OkStatus();
  }

  PackedWeights ForecastPacking(const KernelContext& context) const override {
    const StatusOr<ConvolutionGeometry> first = ResolveFirst(context);
    return first.ok() ? PackedWeights{1, ConstantFilterBytes(*first)} : PackedWeights();
  }

  Status Run(KernelContext& context) const override {
    THAW_REQUIRE(filter_ != nullptr, "the filter must be a constant of rank 4 that has elements");
    THAW_ASSIGN_OR_RETURN(const ConvolutionGeometry first, ResolveFirst(context));
    const int64_t channels = first.filter.back();
    const Tensor& depthwise = context.input(3);
    THAW_REQUIRE(depthwise.rank() == 4 && depthwise.dim(2) == channels && depthwise.dim(3) == 1 &&
                     depthwise.size() > 0 && context.input(2).size() == channels &&
                     context.input(4).size() == channels,
                 "the biases and the depthwise filter must be for ", channels, " channels");
    THAW_ASSIGN_OR_RETURN(
        const Window second,
        second_.window.Resolve(first.OutputShape(), depthwise.shape().Slice(0, 2)));
    const PairJob job = {
        .input = context.input(0),
        .filter = *filter_,
        .first = first.window,
        .first_tail = {.bias = context.input(2).data<float>(), .activation = first_.clamp},
        .depthwise_filter = depthwise.data<float>(),
        .second = second,
        .second_tail = {.bias = context.input(4).data<float>(), .activation = second_.clamp},
        .output = context.Allocate(0, second.OutputShape(channels)),
        .pool = context.pool()};
    // The rows where two shares meet are computed twice, so each thread has just one.
    const int64_t shares = job.pool.size();
    const int64_t rows = second.batch * second.height().output;
    if (job.input.size() == 0 || job.output.size() == 0 ||
        rows < 2 * shares * second.height().size ||
        second.InputShape().num_elements() < shares * kBandElements ||
        !CoversRows(first.window.height()) || !CoversRows(second.height())) {
      job.RunWhole();
      return OkStatus();
    }
    job.pool.ForEachTask(shares, [&](int64_t share, int /*thread*/) {
      job.RunInBands(rows * share / shares, rows * (share + 1) / shares);
    });
    return OkStatus();
  }

 private:
  StatusOr<ConvolutionGeometry> ResolveFirst(const KernelContext& context) const {
    return ConvolutionAttrs{.window = first_.window}.ResolveForward(context);
  }

  PairStage first_;
  PairStage second_;
  std::shared_ptr<const ConstantFilter> filter_;
};

StatusOr<PartialShape> PairStageOutput(const Attrs& attrs, std::string_view prefix,
                                       const PartialShape& input, const PartialShape& filter,
                                       int64_t channels) {
  THAW_ASSIGN_OR_RETURN(const PairStage stage, PairStage::Parse(attrs, prefix));
  return stage.window.InferOutput(input, {filter.dim(0), filter.dim(1)}, channels);
}

Status ConvolutionPairShape(ShapeContext& context) {
  PartialShape shape = context.input(0);
  for (const int filter : {1, 3}) {
    THAW_ASSIGN_OR_RETURN(shape,
                          PairStageOutput(context.attrs(), filter == 1 ? "" : "depthwise_", shape,
                                          context.input(filter), context.input(1).dim(3)));
  }
  context.Set(0, std::move(shape));
  return OkStatus();
}

double ConvolutionPairFlops(const OpCall& call, std::span<const Shape> inputs,
                            std::span<const Shape> outputs) {
  const StatusOr<PartialShape> between = PairStageOutput(call.attrs, "", inputs[0], inputs[1], 1);
  if (!between.ok()) return 0;
  return 2.0 * between->dims().num_elements() * inputs[1].num_elements() +
         2.0 * outputs[0].Product(0, 3) * inputs[3].num_elements();
}

// A band for each thread, or a whole image that is no larger.
HiddenBytes ConvolutionPairScratch(const OpCall& call, std::span<const Shape> inputs, int threads) {
  const StatusOr<PartialShape> between = PairStageOutput(call.attrs, "", inputs[0], inputs[1], 1);
  if (!between.ok()) return {};
  const int64_t elements =
      std::min(between->dims().num_elements() * inputs[2].num_elements(), threads * kBandElements);
  return {.scratch = elements * static_cast<int64_t>(sizeof(float))};
}

}  // namespace

void RegisterConvolutionPairOp(Registry& registry) {
  OpBuilder op = registry.Op(
      "_Conv2DThenDepthwise(input: T, filter: T, bias: T, depthwise_filter: T, depthwise_bias: T)"
      "-> (output: T)");
  op.Attrs("T: {float}").Shape(ConvolutionPairShape).Flops(ConvolutionPairFlops);
  op.Kernel<ConvolutionPair>().Hides(ConvolutionPairScratch);
  op.Attrs(
      "strides: list(int); padding: {'SAME', 'VALID', 'EXPLICIT'}; explicit_paddings: list(int); "
      "dilations: list(int); clamp: list(float)");
  op.Attrs(
      "depthwise_strides: list(int); depthwise_padding: {'SAME', 'VALID', 'EXPLICIT'}; "
      "depthwise_explicit_paddings: list(int); depthwise_dilations: list(int); depthwise_clamp: "
      "list(float)");
}

}  // namespace thaw::impl
