// Chooses between cuBLAS, cuDNN and thaw's own kernels.
#include "kernels/cuda/nn/convolve.h"

#include <algorithm>
#include <utility>

#include "kernels/cuda/nn/occupancy.h"
#include "kernels/cuda/product/gemm.h"

namespace thaw::impl::gpu {
namespace {

using enum ConvolutionPart;

// Each output pixel is its input pixel times a matrix, unless there are groups.
bool IsPointwise(const WindowAttrs& attrs, const Shape& filter) {
  return !attrs.channels_first && attrs.padding != Padding::kExplicit &&
         attrs.strides.num_elements() == 1 && filter.Product(0, attrs.spatial_rank) == 1;
}

Tensor ConvolvePointwise(Gpu& gpu, const ConvolutionTask& task) {
  const Window& window = task.geometry.window;
  const int64_t pixels = window.batch * window.input_pixels();
  const int64_t reads = window.channels;
  const int64_t writes = task.geometry.filter.back();
  Tensor result = gpu.Allocate(task.dtype, task.ResultShape());
  const GemmOperand x = {gpu.In(task.input), reads, task.part == kFilter};
  const GemmOperand w = {gpu.In(task.filter), writes, task.part == kInput};
  const GemmOperand y = {gpu.In(task.output), writes};
  void* out = gpu.Out(result);
  if (task.part == kOutput) Gemm(gpu, {task.dtype, pixels, writes, reads, x, w, out, writes});
  if (task.part == kInput) Gemm(gpu, {task.dtype, pixels, reads, writes, y, w, out, reads});
  if (task.part == kFilter) Gemm(gpu, {task.dtype, reads, writes, pixels, x, y, out, writes});
  return result;
}

// Enough for a thread on every lane of the GPU, but few enough for one thread to add up.
int64_t FilterSlabs(const Gpu& gpu, const ConvolutionGeometry& geometry) {
  constexpr int64_t kMostSlabs = 512;
  const Window& window = geometry.window;
  const int64_t rows = window.batch * window.depth().output * window.height().output;
  return std::clamp<int64_t>(ResidentThreads(gpu) / geometry.filter.num_elements(), 1,
                             std::min(rows, kMostSlabs));
}

Tensor ConvolveWithOwnKernels(Gpu& gpu, ConvolutionTask task) {
  const Window& window = task.geometry.window;
  const Shape& filter = task.geometry.filter;
  if (task.part != kInput) task.input = task.attrs.ToChannelsLast(task.input, gpu.pool());
  if (task.part != kOutput) task.output = task.attrs.ToChannelsLast(task.output, gpu.pool());
  if (task.is_filter_reordered) task.filter = InTensorFlowOrder(gpu, task.filter, task.attrs);
  Tensor result = gpu.Allocate(task.dtype, task.part == kFilter  ? filter
                                           : task.part == kInput ? window.InputShape()
                                                                 : task.geometry.OutputShape());
  DirectConvolutionArgs args = {
      .dtype = task.dtype,
      .images = {window.depth(), window.height(), window.width(), window.batch, window.channels},
      .reads = filter[window.spatial_rank],
      .output_channels = filter.back(),
      .part = task.part,
      .input = gpu.In(task.input),
      .filter = gpu.In(task.filter),
      .output = gpu.In(task.output),
      .result = gpu.Out(result)};
  Tensor partial_sums;
  if (task.part == kFilter) {
    args.slabs = FilterSlabs(gpu, task.geometry);
    partial_sums = gpu.Allocate(WidenHalves(task.dtype), {args.slabs, result.size()});
    args.partial_sums = gpu.Out(partial_sums);
  }
  gpu.Launch(args);
  return task.part == kFilter ? result : task.attrs.FromChannelsLast(result, gpu.pool());
}

}  // namespace

Shape ConvolutionTask::ResultShape() const {
  if (part == kFilter) return geometry.filter;
  return attrs.InDataFormat(part == kInput ? geometry.window.InputShape() : geometry.OutputShape());
}

// A filter that reads one channel may turn out to be depthwise.
bool SuitsDnn(DType dtype, const WindowAttrs& attrs, const Shape& filter) {
  return kFloats.contains(dtype) && filter.rank() == attrs.spatial_rank + 2 &&
         filter[attrs.spatial_rank] > 1 && filter.num_elements() > 0 && !IsPointwise(attrs, filter);
}

Tensor Convolve(Gpu& gpu, ConvolutionTask task) {
  const ConvolutionGeometry& geometry = task.geometry;
  if (!geometry.has_products()) return gpu.Zeros(task.dtype, task.ResultShape());
  const int64_t reads = geometry.filter[task.attrs.spatial_rank];
  const bool has_groups = reads < geometry.window.channels;
  if (!has_groups && IsPointwise(task.attrs, geometry.filter)) return ConvolvePointwise(gpu, task);
  const bool is_depthwise = has_groups && reads == 1;
  if (kFloats.contains(task.dtype) && !is_depthwise) {
    if (std::optional<Tensor> result = ConvolveWithDnn(gpu, task)) return *std::move(result);
  }
  return ConvolveWithOwnKernels(gpu, std::move(task));
}

}  // namespace thaw::impl::gpu
