// Local response normalisation: x * (bias + alpha * the sum of nearby channels' squares) ^ -beta.
#include <cmath>
#include <vector>

#include "core/op.h"
#include "kernels/nn/normalization.h"
#include "kernels/nn/ops.h"

namespace thaw::impl {
namespace {

// Works on the channels of one pixel at a time.
class LocalResponse {
 public:
  LocalResponse(const Attrs& attrs, int64_t channels)
      : radius_(std::min(attrs.Int("depth_radius"), channels - 1)),
        bias_(attrs.Float("bias")),
        alpha_(attrs.Float("alpha")),
        beta_(attrs.Float("beta")),
        channels_(channels),
        terms_(channels),
        norms_(channels) {}

  void Forward(const float* x, float* y) {
    FindNorms(x);
    for (int64_t c = 0; c < channels_; ++c) y[c] = x[c] / Power(norms_[c]);
  }

  void Backward(const float* dy, const float* x, const float* y, float* dx) {
    FindNorms(x);
    for (int64_t c = 0; c < channels_; ++c) terms_[c] = dy[c] * y[c] / norms_[c];
    SumNearbyTerms(dx);
    for (int64_t c = 0; c < channels_; ++c) {
      dx[c] = dy[c] / Power(norms_[c]) - 2 * alpha_ * beta_ * x[c] * dx[c];
    }
  }

 private:
  // Not a running sum, which one huge or infinite term would spoil for all that follow.
  void SumNearbyTerms(float* sums) const {
    std::ranges::copy(terms_, sums);
    for (int64_t distance = 1; distance <= radius_; ++distance) {
      for (int64_t c = distance; c < channels_; ++c) sums[c] += terms_[c - distance];
      for (int64_t c = distance; c < channels_; ++c) sums[c - distance] += terms_[c];
    }
  }

  void FindNorms(const float* x) {
    for (int64_t c = 0; c < channels_; ++c) terms_[c] = x[c] * x[c];
    SumNearbyTerms(norms_.data());
    for (float& norm : norms_) norm = bias_ + alpha_ * norm;
  }

  // Published networks use these two exponents, and roots cost far less than pow.
  float Power(float norm) const {
    if (beta_ == 0.5F) return std::sqrt(norm);
    if (beta_ == 0.75F) return std::sqrt(norm) * std::sqrt(std::sqrt(norm));
    return std::pow(norm, beta_);
  }

  int64_t radius_;
  float bias_;
  float alpha_;
  float beta_;
  int64_t channels_;
  std::vector<float> terms_;
  std::vector<float> norms_;
};

Status LocalResponseKernel(KernelContext& context) {
  const Shape& shape = context.input(0).shape();
  THAW_RETURN_IF_ERROR(CheckLocalResponse(context));
  Tensor& output = context.Allocate(0, shape);
  if (output.size() == 0) return OkStatus();
  const int64_t channels = shape.back();
  context.pool().ParallelFor(shape.Product(0, 3), 20 * channels, [&](int64_t begin, int64_t end) {
    LocalResponse response(context.attrs(), channels);
    for (int64_t at = begin * channels; at < end * channels; at += channels) {
      const auto pixel = [&](int input) { return context.input(input).data<float>() + at; };
      if (context.num_inputs() == 1) {
        response.Forward(pixel(0), output.data<float>() + at);
      } else {
        response.Backward(pixel(0), pixel(1), pixel(2), output.data<float>() + at);
      }
    }
  });
  return OkStatus();
}

Status LocalResponseGradient(GradientContext& context) {
  context.Set(0, context.Op("LRNGrad", {context.gradient(), context.input(0), context.output()},
                            context.attrs()));
  return OkStatus();
}

}  // namespace

void RegisterLocalResponseOps(Registry& registry) {
  const auto declare = [&](std::string_view signature) {
    OpBuilder op = registry.Op(signature);
    op.Attrs("depth_radius: int = 5; bias: float = 1; alpha: float = 1; beta: float = 0.5")
        .Attrs("T: {halves, float} = float")
        .Shape(SameAsInput<>)
        .Kernel(LocalResponseKernel)
        .ComputeAs("T", WidenHalves);
    return op;
  };
  declare("LRN(input: T) -> (output: T)").Gradient(LocalResponseGradient);
  declare("LRNGrad(input_grads: T, input_image: T, output_image: T) -> (output: T)");
}

}  // namespace thaw::impl
