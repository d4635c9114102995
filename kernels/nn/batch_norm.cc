// Batch normalisation, forward and backward.
#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "core/op.h"
#include "kernels/nn/batch_norm_gradient.h"
#include "kernels/nn/channel_layout.h"
#include "kernels/nn/ops.h"

namespace thaw::impl {
namespace {

// Output 0 = (input 0 - mean) / sqrt(variance + epsilon) * scale + offset. `scale` may be null.
template <typename T>
void Normalize(KernelContext& context, const ChannelLayout& layout, const T* mean,
               const T* variance, float epsilon, const T* scale, const T* offset) {
  Tensor factors(kDTypeOf<T>, {layout.channels});
  T* factor = factors.data<T>();
  for (int64_t c = 0; c < layout.channels; ++c) {
    factor[c] = (scale == nullptr ? T(1) : scale[c]) / std::sqrt(variance[c] + T(epsilon));
  }
  const T* x = context.input(0).data<T>();
  T* y = context.AllocateOrReuse(0, context.input(0).shape(), {0}).data<T>();
  layout.Scale(x, mean, factor, offset, y, context.pool());
}

// The mean and the variance of each channel: NaN where there are no elements.
std::pair<Tensor, Tensor> ChannelMoments(const float* x, const ChannelLayout& layout,
                                         ThreadPool& pool) {
  const int64_t channels = layout.channels;
  const auto count = static_cast<double>(layout.per_channel());
  Tensor means = Tensor::Zeros(DType::kFloat, {channels});
  Tensor variances(DType::kFloat, {channels});
  const CentredRows centred = {x, means.data<float>()};
  // Squares about zero serve unless a mean dwarfs its deviation. Then a second pass is about that.
  bool is_centred = false;
  for (int pass = 0; pass < 2 && !is_centred; ++pass) {
    const Tensor sums = layout.Sums(centred, centred, pool);
    is_centred = true;
    for (int64_t c = 0; c < channels; ++c) {
      const double shift = sums.data<double>()[c] / count;
      const double variance = sums.data<double>()[channels + c] / count - shift * shift;
      if (pass == 0 || std::isfinite(shift)) means.data<float>()[c] += shift;
      variances.data<float>()[c] = std::max(variance, 0.0);
      is_centred = is_centred && std::isfinite(variance) && shift * shift <= 4 * variance;
    }
  }
  return {std::move(means), std::move(variances)};
}

class FusedBatchNorm final : public Kernel {
 public:
  Status Prepare(PrepareContext& context) override {
    epsilon_ = context.attrs().Float("epsilon");
    new_share_ = context.attrs().Float("exponential_avg_factor");
    is_training_ = context.attrs().Bool("is_training");
    return OkStatus();
  }

  Status Run(KernelContext& context) const override {
    THAW_ASSIGN_OR_RETURN(const ChannelSizes sizes, CheckBatchNorm(context));
    const ChannelLayout layout = {sizes};
    Tensor mean = context.input(3);
    Tensor variance = context.input(4);
    if (is_training_) {
      std::tie(mean, variance) =
          ChannelMoments(context.input(0).data<float>(), layout, context.pool());
      // The running variance estimates the population's, so it takes Bessel's correction.
      const auto count = static_cast<float>(layout.per_channel());
      context.SetOutput(1, RunningAverage(context.input(3), mean, 1));
      context.SetOutput(
          2, RunningAverage(context.input(4), variance, count / std::max(count - 1, 1.0F)));
    } else {
      context.SetOutput(1, mean);
      context.SetOutput(2, variance);
    }
    Normalize(context, layout, mean.data<float>(), variance.data<float>(), epsilon_,
              context.input(1).data<float>(), context.input(2).data<float>());
    context.SetOutput(3, std::move(mean));
    context.SetOutput(4, std::move(variance));
    if (context.num_outputs() > 5) context.SetOutput(5, Tensor::Scalar(0.0F));
    return OkStatus();
  }

 private:
  Tensor RunningAverage(const Tensor& old, const Tensor& batch, float correction) const {
    Tensor average(DType::kFloat, batch.shape());
    for (int64_t c = 0; c < batch.size(); ++c) {
      const float kept = new_share_ == 1 ? 0 : (1 - new_share_) * old.data<float>()[c];
      average.data<float>()[c] = kept + new_share_ * correction * batch.data<float>()[c];
    }
    return average;
  }

  float epsilon_ = 0;
  float new_share_ = 1;
  bool is_training_ = false;
};

Status FusedBatchNormGrad(KernelContext& context) {
  const Shape& shape = context.input(0).shape();
  THAW_ASSIGN_OR_RETURN(const ChannelSizes sizes, CheckBatchNormGrad(context));
  const ChannelLayout layout = {sizes};
  const auto* dy = context.input(0).data<float>();
  const auto* x = context.input(1).data<float>();
  const auto* mean = context.input(3).data<float>();
  const Tensor zeros = Tensor::Zeros(DType::kFloat, {layout.channels});
  const auto* zero = zeros.data<float>();
  const Tensor sums = layout.Sums({dy, zero}, {x, mean}, context.pool());
  const auto* dy_sums = sums.data<double>();
  const double* centred_sums = dy_sums + layout.channels;

  auto* scale_grad = context.Allocate(1, {layout.channels}).data<float>();
  auto* offset_grad = context.Allocate(2, {layout.channels}).data<float>();
  Tensor coefficients(DType::kFloat, {3, layout.channels});
  auto* factor = coefficients.data<float>();
  float* through_mean = factor + layout.channels;
  float* through_variance = through_mean + layout.channels;
  const auto count = static_cast<double>(layout.per_channel());
  const float epsilon = context.attrs().Float("epsilon");
  for (int64_t c = 0; c < layout.channels; ++c) {
    const double spread = context.input(4).data<float>()[c] + epsilon;
    scale_grad[c] = count == 0 ? 0 : centred_sums[c] / std::sqrt(spread);
    offset_grad[c] = dy_sums[c];
    factor[c] = context.input(2).data<float>()[c] / std::sqrt(spread);
    through_mean[c] = dy_sums[c] / count;
    through_variance[c] = centred_sums[c] / (count * spread);
  }

  auto* dx = context.AllocateOrReuse(0, shape, {0}).data<float>();
  if (context.attrs().Bool("is_training")) {
    layout.Project({dy, through_mean}, {x, mean}, through_variance, factor, dx, context.pool());
  } else {
    layout.Scale(dy, zero, factor, zero, dx, context.pool());
  }
  for (const int unused : {3, 4}) context.Allocate(unused, {0});
  return OkStatus();
}

DType GlobalNormType(DType dtype) {
  if (kComplexes.contains(dtype)) return DType::kComplex128;
  return kFloats.contains(dtype) ? WidenHalves(dtype) : DType::kDouble;
}

Status GlobalNorm(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const ChannelSizes sizes, CheckChannels(context, false, 1, 5));
  const bool is_scaled = context.attrs().Bool("scale_after_normalization");
  return Dispatch<kWideFloats | DType::kComplex128>(context.output_type(0), [&]<typename T>() {
    Normalize(context, {sizes}, context.input(1).data<T>(), context.input(2).data<T>(),
              context.attrs().Float("variance_epsilon"),
              is_scaled ? context.input(4).data<T>() : nullptr, context.input(3).data<T>());
  });
}

PartialShape ChannelVectorShape(const ShapeContext& context, int scale_input) {
  const int64_t channels = context.input(0).dim(NormalizesAxisOne(context.attrs()) ? 1 : -1);
  return {channels != kUnknown ? channels : context.input(scale_input).dim(0)};
}

// The size of the last reserve space is each device's own business.
Status FusedBatchNormShape(ShapeContext& context) {
  context.Set(0, context.input(0));
  for (const int output : {1, 2, 3, 4}) context.Set(output, ChannelVectorShape(context, 1));
  return OkStatus();
}

Status FusedBatchNormGradShape(ShapeContext& context) {
  context.Set(0, context.input(0));
  for (const int output : {1, 2}) context.Set(output, ChannelVectorShape(context, 2));
  for (const int output : {3, 4}) context.Set(output, {0});
  return OkStatus();
}

}  // namespace

void RegisterBatchNormOps(Registry& registry) {
  constexpr std::string_view kCommon = "epsilon: float = 0.0001; is_training: bool = true";
  constexpr std::string_view kPlanar = "data_format: {'NHWC', 'NCHW'} = 'NHWC'";
  constexpr std::string_view kAnyRank = "data_format: {'NHWC', 'NCHW', 'NDHWC', 'NCDHW'} = 'NHWC'";
  constexpr std::string_view kMixed = "T: {halves, float}; U: {float}";

  const auto forward = [&](std::string_view name, char type, std::string_view more_outputs) {
    OpBuilder op = registry.Op(
        Cat(name, "(x: T, scale: ", type, ", offset: ", type, ", mean: ", type,
            ", variance: ", type, ") -> (y: T, batch_mean: ", type, ", batch_variance: ", type,
            ", reserve_space_1: ", type, ", reserve_space_2: ", type, more_outputs, ")"));
    op.Attrs(kCommon).Attrs("exponential_avg_factor: float = 1").Shape(FusedBatchNormShape);
    op.Kernel<FusedBatchNorm>().ComputeAs("T", WidenHalves).Gradient(FusedBatchNormGradient);
    return op;
  };
  forward("FusedBatchNorm", 'T', "").Attrs("T: {float}").Attrs(kPlanar);
  forward("FusedBatchNormV2", 'U', "").Attrs(kMixed).Attrs(kPlanar);
  forward("FusedBatchNormV3", 'U', ", reserve_space_3: U")
      .Attrs("T: {halves, float}; U: {bfloat16, float}")
      .Attrs(kAnyRank)
      .ComputeAs("U", WidenHalves);

  const auto backward = [&](std::string_view signature) {
    OpBuilder op = registry.Op(signature);
    op.Attrs(kCommon).Shape(FusedBatchNormGradShape);
    op.Kernel(FusedBatchNormGrad).ComputeAs("T", WidenHalves).Gradient(FusedBatchNormGradGradient);
    return op;
  };
  backward(
      "FusedBatchNormGrad(y_backprop: T, x: T, scale: T, reserve_space_1: T, reserve_space_2: T)"
      "-> (x_backprop: T, scale_backprop: T, offset_backprop: T, reserve_space_3: T,"
      "reserve_space_4: T)")
      .Attrs("T: {float}")
      .Attrs(kPlanar);
  backward(
      "FusedBatchNormGradV2(y_backprop: T, x: T, scale: float, reserve_space_1: U,"
      "reserve_space_2: U) -> (x_backprop: T, scale_backprop: U, offset_backprop: U,"
      "reserve_space_3: U, reserve_space_4: U)")
      .Attrs(kMixed)
      .Attrs(kPlanar);
  backward(
      "FusedBatchNormGradV3(y_backprop: T, x: T, scale: float, reserve_space_1: U,"
      "reserve_space_2: U, reserve_space_3: U) -> (x_backprop: T, scale_backprop: U,"
      "offset_backprop: U, reserve_space_4: U, reserve_space_5: U)")
      .Attrs(kMixed)
      .Attrs(kAnyRank);

  registry
      .Op("BatchNormWithGlobalNormalization(t: T, m: T, v: T, beta: T, gamma: T) -> (result: T)")
      .Attrs("T: {numbers, quantized}; variance_epsilon: float; scale_after_normalization: bool")
      .Shape(SameAsInput<>)
      .Kernel(GlobalNorm)
      .ComputeAs("T", GlobalNormType)
      .Gradient(GlobalNormGradient);
}

}  // namespace thaw::impl
