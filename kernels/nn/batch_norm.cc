// Batch normalisation, forward and backward.
#include <cmath>
#include <vector>

#include "core/op.h"
#include "kernels/nn/batch_norm_gradient.h"
#include "kernels/nn/normalization.h"
#include "kernels/nn/ops.h"

namespace thaw::impl {
namespace {

struct ChannelLayout : ChannelSizes {
  // Calls `body(element, channel)` for the given blocks, in memory order.
  template <typename Body>
  void Visit(int64_t block, int64_t end_block, const Body& body) const {
    for (; block < end_block; ++block) {
      const int64_t first = block * channels;
      if (inner == 1) {  // Apart, so that the loop over channels is the one that is vectorised.
        for (int64_t c = 0; c < channels; ++c) body(first + c, c);
        continue;
      }
      for (int64_t c = 0; c < channels; ++c) {
        for (int64_t i = (first + c) * inner; i < (first + c + 1) * inner; ++i) body(i, c);
      }
    }
  }

  // For a `body` that writes to its element.
  template <typename Body>
  void ForEachElement(ThreadPool& pool, const Body& body) const {
    pool.ParallelFor(outer, channels * inner,
                     [&](int64_t begin, int64_t end) { Visit(begin, end, body); });
  }

  // The sum of `term(element, channel)` for each channel. It is cut into slabs by size alone,
  // so that the result does not depend on the threads.
  template <typename Term>
  std::vector<double> Sums(ThreadPool& pool, const Term& term) const {
    constexpr int64_t kMostSlabs = 16;
    constexpr int64_t kBlocksInFloat = 32;  // Few enough that a float sum of them loses nothing.
    const int64_t slabs =
        std::clamp<int64_t>(per_channel() / 256, 1, std::clamp<int64_t>(outer, 1, kMostSlabs));
    std::vector<double> sums(slabs * channels);
    const int64_t slab_size = per_channel() / slabs * channels;
    pool.ParallelFor(slabs, slab_size, [&](int64_t slab, int64_t end_slab) {
      std::vector<float> partials(channels);
      float* partial = partials.data();
      for (; slab < end_slab; ++slab) {
        double* sum = sums.data() + slab * channels;
        const int64_t end = outer * (slab + 1) / slabs;
        if (inner > 1) {
          Visit(outer * slab / slabs, end, [=](int64_t i, int64_t c) { sum[c] += term(i, c); });
          continue;
        }
        for (int64_t block = outer * slab / slabs; block < end; block += kBlocksInFloat) {
          Visit(block, std::min(block + kBlocksInFloat, end),
                [=](int64_t i, int64_t c) { partial[c] += term(i, c); });
          for (int64_t c = 0; c < channels; ++c) sum[c] += std::exchange(partial[c], 0);
        }
      }
    });
    for (int64_t i = channels; i < slabs * channels; ++i) sums[i % channels] += sums[i];
    sums.resize(channels);
    return sums;
  }
};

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
  layout.ForEachElement(context.pool(), [=](int64_t i, int64_t c) {
    y[i] = (x[i] - mean[c]) * factor[c] + offset[c];
  });
}

// The average of `term(element, channel)` for each channel: NaN where there are no elements.
template <typename Term>
Tensor ChannelAverages(ThreadPool& pool, const ChannelLayout& layout, const Term& term) {
  std::vector<double> sums = layout.Sums(pool, term);
  for (double& sum : sums) sum /= static_cast<double>(layout.per_channel());
  return Convert(Tensor::Vector(sums), DType::kFloat);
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
      const auto* x = context.input(0).data<float>();
      mean = ChannelAverages(context.pool(), layout, [=](int64_t i, int64_t) { return x[i]; });
      const auto* centre = mean.data<float>();
      variance = ChannelAverages(context.pool(), layout, [=](int64_t i, int64_t c) {
        return (x[i] - centre[c]) * (x[i] - centre[c]);
      });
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
  const auto dy_sums = layout.Sums(context.pool(), [=](int64_t i, int64_t) { return dy[i]; });
  const auto centred_sums =
      layout.Sums(context.pool(), [=](int64_t i, int64_t c) { return dy[i] * (x[i] - mean[c]); });

  auto* scale_grad = context.Allocate(1, {layout.channels}).data<float>();
  auto* offset_grad = context.Allocate(2, {layout.channels}).data<float>();
  std::vector<float> factor(layout.channels);
  std::vector<float> through_mean(layout.channels);
  std::vector<float> through_variance(layout.channels);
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
    layout.ForEachElement(context.pool(), [&](int64_t i, int64_t c) {
      dx[i] = factor[c] * (dy[i] - through_mean[c] - (x[i] - mean[c]) * through_variance[c]);
    });
  } else {
    layout.ForEachElement(context.pool(), [&](int64_t i, int64_t c) { dx[i] = factor[c] * dy[i]; });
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
