#include "kernels/cuda/nn/dnn_layers.h"

#include <algorithm>
#include <limits>
#include <vector>

#include "kernels/cuda/device/dnn.h"
#include "kernels/cuda/nn/normalization_args.h"

namespace thaw::impl::gpu {
namespace {

constexpr int64_t kMostDnnElements = std::numeric_limits<int>::max();

bool DnnTakes(const Tensor& tensor) {
  return kFloats.contains(tensor.dtype()) && tensor.size() > 0 && tensor.size() <= kMostDnnElements;
}

bool DnnTakes(const Window& window, int64_t outputs) {
  // cuDNN 9.2 is reported to give wrong maxima for so many windows, where they are large.
  constexpr int64_t kManyWindows = int64_t{1} << 23;
  constexpr int64_t kLargeWindow = 64;
  const auto fits = [](const WindowAxis& axis) {
    return axis.size <= axis.input + 2 * axis.pad_before &&
           std::max(axis.input + 2 * axis.pad_before, axis.stride) <= kMostDnnElements / 2;
  };
  return std::ranges::all_of(window.axes, fits) &&
         (outputs <= kManyWindows || window.taps() <= kLargeWindow);
}

Shape AlongWindow(const Window& window, int64_t WindowAxis::*field, Shape list = {}) {
  for (const WindowAxis& axis : std::span(window.axes).last(window.spatial_rank)) {
    list.push_back(axis.*field);
  }
  return list;
}

// The descriptors of one batch norm, whose x is input 0 or has its shape.
struct DnnBatchNorm {
  DnnBatchNorm(KernelContext& context, const ChannelSizes& sizes)
      : gpu(Gpu::Of(context)),
        dnn(gpu,
            [&] {
              return Cat("a batch norm of ", context.input(0).dtype(), context.input(0).shape(),
                         " in ", context.attrs().String("data_format"));
            }),
        vectors(THAW_DNN_CREATE(dnn, TensorDescriptor)),
        epsilon(context.attrs().Float("epsilon")),
        result(gpu.Allocate(context.input(0).dtype(), context.input(0).shape())) {
    const Shape& shape = result.shape();
    const bool channels_first = NormalizesAxisOne(context.attrs());
    const int64_t width = shape[shape.rank() - (channels_first ? 1 : 2)];
    const int64_t height = sizes.per_channel() / shape[0] / width;
    images = dnn.DescribeImages(result.dtype(), {shape[0], sizes.channels, height, width},
                                channels_first);
    THAW_DNN(dnn, DeriveBNTensorDescriptor, vectors.get(), images.get(), DnnNormMode::kSpatial);
  }

  const void* In(const Tensor& tensor) {
    return gpu.In(aligned.emplace_back(AlignedForDnn(tensor)));
  }

  Gpu& gpu;
  Dnn dnn;
  DnnOwner<DnnTensor> images;
  DnnOwner<DnnTensor> vectors;
  float epsilon;
  Tensor result;  // cuDNN does not promise to work in place.
  std::vector<Tensor> aligned;
};

// cuDNN divides the variance by one less than the count.
bool SuitsDnnBatchNorm(const KernelContext& context, const ChannelSizes& sizes) {
  return DnnTakes(context.input(0)) && context.input(2).dtype() == DType::kFloat &&
         context.attrs().Float("epsilon") >= 0 &&
         (sizes.per_channel() > 1 || !context.attrs().Bool("is_training"));
}

// cuDNN saves 1 / sqrt(variance + epsilon), from which a small variance cannot be recovered. So
// its running averages start anew on each call, and the variance is taken from them.
bool TrainWithDnn(KernelContext& context, const ChannelSizes& sizes, DnnBatchNorm& norm) {
  Gpu& gpu = norm.gpu;
  const Shape shape = {sizes.channels};
  std::array outputs = {gpu.Zeros(DType::kFloat, shape), gpu.Zeros(DType::kFloat, shape),
                        gpu.Allocate(DType::kFloat, shape), gpu.Allocate(DType::kFloat, shape)};
  const auto out = [&](int i) { return gpu.Out<float>(outputs[i]); };
  if (!THAW_DNN_SUPPORTS(norm.dnn, BatchNormalizationForwardTraining, DnnNormMode::kSpatial,
                         DnnOne(DType::kFloat), DnnZero(), norm.images.get(),
                         norm.In(context.input(0)), norm.images.get(), gpu.Out(norm.result),
                         norm.vectors.get(), norm.In(context.input(1)), norm.In(context.input(2)),
                         1, out(0), out(1), norm.epsilon, out(2), out(3))) {
    return false;
  }
  gpu.Launch(BatchMomentsArgs{
      sizes.channels, sizes.per_channel(), context.attrs().Float("exponential_avg_factor"),
      gpu.In<float>(context.input(3)), gpu.In<float>(context.input(4)), out(0), out(1), out(3)});
  for (int i = 0; i < 4; ++i) context.SetOutput(i + 1, std::move(outputs[i]));
  return true;
}

bool InferWithDnn(KernelContext& context, DnnBatchNorm& norm) {
  const auto in = [&](int i) { return norm.In(context.input(i)); };
  return THAW_DNN_SUPPORTS(norm.dnn, BatchNormalizationForwardInference, DnnNormMode::kSpatial,
                           DnnOne(DType::kFloat), DnnZero(), norm.images.get(), in(0),
                           norm.images.get(), norm.gpu.Out(norm.result), norm.vectors.get(), in(1),
                           in(2), in(3), in(4), norm.epsilon);
}

}  // namespace

// cuDNN is told only the padding before each axis. It computes as many windows as the output has
// room for, and what they cover beyond the image is padding too.
bool PoolWithDnn(Gpu& gpu, DnnPoolingTask task, const Window& window, bool channels_first,
                 const Tensor& operand, Tensor& result) {
  const bool is_gradient = task == DnnPoolingTask::kAverageGradient;
  if (!DnnTakes(operand) || !DnnTakes(result) ||
      !DnnTakes(window, (is_gradient ? operand : result).size())) {
    return false;
  }
  const DType dtype = operand.dtype();
  const Shape input = AlongWindow(window, &WindowAxis::input, {window.batch, window.channels});
  const Shape output = AlongWindow(window, &WindowAxis::output, {window.batch, window.channels});
  const Shape sizes = AlongWindow(window, &WindowAxis::size);
  const Shape pads = AlongWindow(window, &WindowAxis::pad_before);
  const Shape strides = AlongWindow(window, &WindowAxis::stride);
  const Dnn dnn(gpu, [&] {
    return Cat("a ", dtype, " pooling of ", input, " to ", output,
               " (sizes in cuDNN's order, stored with the channels ",
               channels_first ? "first" : "last", "), window ", sizes, ", pads ", pads,
               ", strides ", strides);
  });
  const auto ints = [](const Shape& list) { return std::vector<int>(list.begin(), list.end()); };
  const DnnOwner<DnnPooling> pooling = THAW_DNN_CREATE(dnn, PoolingDescriptor);
  THAW_DNN(
      dnn, SetPoolingNdDescriptor, pooling.get(),
      task == DnnPoolingTask::kMax ? DnnPoolingMode::kMax : DnnPoolingMode::kAverageWithoutPadding,
      DnnNans::kPropagate, window.spatial_rank, ints(sizes).data(), ints(pads).data(),
      ints(strides).data());
  const DnnOwner<DnnTensor> x = dnn.DescribeImages(dtype, input, channels_first);
  const DnnOwner<DnnTensor> y = dnn.DescribeImages(dtype, output, channels_first);
  const Tensor aligned = AlignedForDnn(operand);
  const void* from = gpu.In(aligned);
  void* to = gpu.Out(result);
  if (!is_gradient) {
    return THAW_DNN_SUPPORTS(dnn, PoolingForward, pooling.get(), DnnOne(dtype), x.get(), from,
                             DnnZero(), y.get(), to);
  }
  // The gradient of an average reads neither x nor y, so their gradients stand for them.
  return THAW_DNN_SUPPORTS(dnn, PoolingBackward, pooling.get(), DnnOne(dtype), y.get(), from,
                           y.get(), from, x.get(), to, DnnZero(), x.get(), to);
}

bool BatchNormWithDnn(KernelContext& context, const ChannelSizes& sizes) {
  if (!SuitsDnnBatchNorm(context, sizes)) return false;
  DnnBatchNorm norm(context, sizes);
  const bool is_done = context.attrs().Bool("is_training") ? TrainWithDnn(context, sizes, norm)
                                                           : InferWithDnn(context, norm);
  if (is_done) context.SetOutput(0, std::move(norm.result));
  return is_done;
}

// cuDNN has no gradient for a mean and a variance that are given.
bool BatchNormGradientWithDnn(KernelContext& context, const ChannelSizes& sizes) {
  if (!context.attrs().Bool("is_training") || !SuitsDnnBatchNorm(context, sizes)) return false;
  DnnBatchNorm norm(context, sizes);
  Gpu& gpu = norm.gpu;
  const auto in = [&](int i) { return norm.In(context.input(i)); };
  Tensor inverse = gpu.Allocate(DType::kFloat, {sizes.channels});
  Tensor d_scale = gpu.Allocate(DType::kFloat, {sizes.channels});
  Tensor d_offset = gpu.Allocate(DType::kFloat, {sizes.channels});
  gpu.Launch(InverseDeviationArgs{sizes.channels, norm.epsilon, gpu.In<float>(context.input(4)),
                                  gpu.Out<float>(inverse)});
  const void* one = DnnOne(DType::kFloat);
  DnnTensor images = norm.images.get();
  if (!THAW_DNN_SUPPORTS(norm.dnn, BatchNormalizationBackward, DnnNormMode::kSpatial, one,
                         DnnZero(), one, DnnZero(), images, in(1), images, in(0), images,
                         gpu.Out(norm.result), norm.vectors.get(), in(2), gpu.Out(d_scale),
                         gpu.Out(d_offset), norm.epsilon, in(3), gpu.In(inverse))) {
    return false;
  }
  context.SetOutput(0, std::move(norm.result));
  context.SetOutput(1, std::move(d_scale));
  context.SetOutput(2, std::move(d_offset));
  return true;
}

}  // namespace thaw::impl::gpu
