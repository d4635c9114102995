// Brings a convolution's tensors into the form that cuDNN takes, and its result back.
#include <algorithm>
#include <limits>

#include "kernels/array/strided_view.h"
#include "kernels/array/transpose.h"
#include "kernels/cuda/device/recent.h"
#include "kernels/cuda/nn/convolve.h"
#include "kernels/cuda/nn/dnn_plan.h"

namespace thaw::impl::gpu {
namespace {

// cuDNN's support for doubles with the channels last has holes.
bool DnnWantsChannelsFirst(DType dtype, const WindowAttrs& attrs) {
  return attrs.channels_first || dtype == DType::kDouble;
}

// cuDNN pads both sides alike. Where that gives other windows, the difference is added by a copy.
class EvenlyPadded {
 public:
  explicit EvenlyPadded(const ConvolutionTask& task) : task_(task), window_(task.geometry.window) {
    layout_.spatial_rank = window_.spatial_rank;
    layout_.channels_first = DnnWantsChannelsFirst(task.dtype, task.attrs);
    for (WindowAxis& axis : window_.axes) {
      const int64_t room = axis.input + 2 * axis.pad_before - axis.extent();
      if (room >= 0 && room / axis.stride + 1 == axis.output) axis.pad_after = axis.pad_before;
      const int64_t common = std::min(axis.pad_before, axis.pad_after);
      axis.input += axis.pad_before + axis.pad_after - 2 * common;
      axis.pad_before = axis.pad_after = common;
    }
  }

  bool FitsInInts() const {
    constexpr int64_t kMost = std::numeric_limits<int>::max();
    return std::max({window_.InputShape().num_elements(), task_.geometry.filter.num_elements(),
                     task_.geometry.OutputShape().num_elements()}) <= kMost &&
           std::ranges::all_of(window_.axes, [](const WindowAxis& axis) {
             return axis.input + 2 * axis.pad_before <= kMost;
           });
  }

  DnnConvolutionProblem Problem() const {
    const int rank = window_.spatial_rank;
    DnnConvolutionProblem problem = {task_.dtype, task_.part, layout_.channels_first, rank};
    auto& [input, filter, output] = problem.sizes;
    input[0] = output[0] = window_.batch;
    input[1] = window_.channels;
    filter[0] = output[1] = task_.geometry.filter.back();
    filter[1] = task_.geometry.filter[rank];
    for (int i = 0; i < rank; ++i) {
      const WindowAxis& axis = window_.axes[3 - rank + i];
      input[i + 2] = axis.input;
      filter[i + 2] = axis.size;
      output[i + 2] = axis.output;
      problem.pads[i] = axis.pad_before;
      problem.strides[i] = axis.stride;
      problem.dilations[i] = axis.dilation;
    }
    return problem;
  }

  // Each gives its tensor as cuDNN takes it: uninitialised, where it is the result.
  Tensor Input(Gpu& gpu) const {
    const Shape shape = layout_.InDataFormat(window_.InputShape());
    if (task_.part == ConvolutionPart::kInput) return gpu.Allocate(task_.dtype, shape);
    const Tensor input = ToDnnLayout(gpu, task_.input);
    if (input.shape() == shape) return AlignedForDnn(input);
    Tensor padded = gpu.Zeros(task_.dtype, shape);
    CopyView(input, StridedView::Whole(input.shape()), padded, Interior(shape), gpu.pool());
    return padded;
  }
  Tensor Filter(Gpu& gpu) const {
    if (task_.is_filter_reordered) return task_.filter;
    const Shape order = DnnFilterOrder(task_.dtype, task_.attrs);
    if (task_.part != ConvolutionPart::kFilter) {
      return AlignedForDnn(Transposed(task_.filter, order, gpu.pool()));
    }
    Shape shape;
    for (const int64_t axis : order) shape.push_back(task_.geometry.filter[axis]);
    return gpu.Allocate(task_.dtype, shape);
  }
  Tensor Output(Gpu& gpu) const {
    if (task_.part != ConvolutionPart::kOutput)
      return AlignedForDnn(ToDnnLayout(gpu, task_.output));
    return gpu.Allocate(task_.dtype, layout_.InDataFormat(task_.geometry.OutputShape()));
  }

  Tensor FromDnn(Gpu& gpu, Tensor result) const {
    if (task_.part == ConvolutionPart::kFilter) return InTensorFlowOrder(gpu, result, task_.attrs);
    if (task_.part == ConvolutionPart::kInput) {
      result = ReadView(result, Interior(result.shape()), gpu.pool());
    }
    return task_.attrs.channels_first ? result : layout_.ToChannelsLast(result, gpu.pool());
  }

 private:
  Tensor ToDnnLayout(Gpu& gpu, const Tensor& images) const {
    return task_.attrs.channels_first ? images : layout_.FromChannelsLast(images, gpu.pool());
  }

  // Where the input lies in its padded copy.
  StridedView Interior(const Shape& padded) const {
    StridedView view = StridedView::Whole(padded);
    for (int i = 0; i < window_.spatial_rank; ++i) {
      const int axis = 3 - window_.spatial_rank + i;
      const WindowAxis& given = task_.geometry.window.axes[axis];
      view.Narrow(layout_.first_spatial_axis() + i,
                  given.pad_before - window_.axes[axis].pad_before, given.input);
    }
    return view;
  }

  const ConvolutionTask& task_;
  Window window_;
  WindowAttrs layout_;
};

}  // namespace

Shape DnnFilterOrder(DType dtype, const WindowAttrs& attrs) {
  const int rank = attrs.spatial_rank;
  Shape order = {rank + 1};
  for (int axis = 0; axis < rank; ++axis) order.push_back(axis);
  order.Insert(DnnWantsChannelsFirst(dtype, attrs) ? 1 : rank + 1, rank);
  return order;
}

Tensor InTensorFlowOrder(Gpu& gpu, const Tensor& filter, const WindowAttrs& attrs) {
  const Shape order = DnnFilterOrder(filter.dtype(), attrs);
  Shape back = order;
  for (int axis = 0; axis < order.rank(); ++axis) back[order[axis]] = axis;
  return Transposed(filter, back, gpu.pool());
}

std::optional<Tensor> ConvolveWithDnn(Gpu& gpu, const ConvolutionTask& task) {
  const EvenlyPadded padded(task);
  if (!padded.FitsInInts()) return std::nullopt;
  const DnnConvolutionProblem problem = padded.Problem();
  const Dnn dnn(gpu, [&] { return problem.Describe(); });
  const DnnConvolutionPlan& plan =
      gpu.Companion<Recent<DnnConvolutionProblem, DnnConvolutionPlan>>().Get(
          problem, [&](const DnnConvolutionProblem& key) { return DnnConvolutionPlan(dnn, key); });
  std::array parts = {padded.Input(gpu), padded.Filter(gpu), padded.Output(gpu)};
  if (!plan.Run(gpu, dnn, {gpu.Out(parts[0]), gpu.Out(parts[1]), gpu.Out(parts[2])})) {
    return std::nullopt;
  }
  return padded.FromDnn(gpu, parts[static_cast<int>(task.part)]);
}

}  // namespace thaw::impl::gpu
