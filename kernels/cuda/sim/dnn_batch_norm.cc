// The stand-ins for cuDNN's batch norm calls.
#include <cmath>

#include "kernels/cuda/sim/dnn.h"
#include "kernels/cuda/sim/dnn_values.h"

namespace thaw::impl::gpu::sim {
namespace {

OpaqueDnnTensor VectorsFor(const OpaqueDnnTensor& x, DnnNormMode mode) {
  Require(mode == DnnNormMode::kSpatial, "no such mode");
  Require(x.sizes.size() == 4 || x.sizes.size() == 5, "x must have 4 or 5 axes");
  const std::vector<int> ones(x.sizes.size(), 1);
  OpaqueDnnTensor vectors = {x.type == DnnType::kDouble ? x.type : DnnType::kFloat, ones, ones};
  vectors.strides[0] = vectors.sizes[1] = x.sizes[1];
  return vectors;
}

void DeriveBNTensorDescriptor(DnnTensor vectors, DnnTensor x, DnnNormMode mode) {
  OpaqueDnnTensor derived = VectorsFor(*x, mode);
  Mirror(&DnnApi::DeriveBNTensorDescriptor, vectors, x->real, mode);
  derived.real = vectors->real;
  *vectors = derived;
}

// What all three calls take.
struct NormCall {
  void Check(DnnNormMode mode) const {
    const OpaqueDnnTensor wanted = VectorsFor(x.shape, mode);
    Require(scale.shape.type == wanted.type && scale.shape.sizes == wanted.sizes,
            "the vectors do not suit x");
    RequireAlike(x, result);
    Require(epsilon >= 0, "epsilon is negative");
  }

  double count() const { return static_cast<double>(x.size) / static_cast<double>(scale.size); }

  // Calls `body(element, channel)`.
  template <typename Body>
  void ForEach(const Body& body) const {
    const int64_t inner = x.shape.strides[1];
    for (int64_t i = 0; i < x.size;) {
      for (int64_t c = 0; c < scale.size; ++c) {
        for (const int64_t end = i + inner; i < end; ++i) body(i, c);
      }
    }
  }

  template <typename Term>
  std::vector<double> Averages(const Term& term) const {
    std::vector<double> sums(scale.size);
    ForEach([&](int64_t i, int64_t c) { sums[c] += term(i, c); });
    for (double& sum : sums) sum /= count();
    return sums;
  }

  template <typename Vector>
  void Normalize(const Vector& mean, const Vector& variance, const DnnOperand& offset) const {
    std::vector<double> factors(scale.size);
    for (int64_t c = 0; c < scale.size; ++c)
      factors[c] = scale[c] / std::sqrt(variance[c] + epsilon);
    ForEach(
        [&](int64_t i, int64_t c) { result.Set(i, (x[i] - mean[c]) * factors[c] + offset[c]); });
  }

  DnnOperand x;
  DnnResult result;
  DnnOperand scale;
  double epsilon;
};

void BatchNormalizationForwardInference(DnnHandle handle, DnnNormMode mode, const void* alpha,
                                        const void* beta, DnnTensor x_shape, const void* x,
                                        DnnTensor y_shape, void* y, DnnTensor vectors,
                                        const void* scale, const void* offset, const void* mean,
                                        const void* variance, double epsilon) {
  constexpr int kMostImages = 65535;
  const auto vector = [&](const void* data) { return DnnOperand(handle, vectors, data); };
  const DnnOperand input(handle, x_shape, x);
  const NormCall call = {
      input, {handle, y_shape, y, alpha, beta, {&input}}, vector(scale), epsilon};
  call.Check(mode);
  Require(x_shape->sizes[0] <= kMostImages, "there are too many images", DnnStatus::kNotSupported);
  StreamOf(handle).Enqueue(
      [call, offset = vector(offset), mean = vector(mean), variance = vector(variance)] {
        call.Normalize(mean, variance, offset);
      });
}

void BatchNormalizationForwardTraining(DnnHandle handle, DnnNormMode mode, const void* alpha,
                                       const void* beta, DnnTensor x_shape, const void* x,
                                       DnnTensor y_shape, void* y, DnnTensor vectors,
                                       const void* scale, const void* offset, double new_share,
                                       void* running_mean, void* running_variance, double epsilon,
                                       void* mean, void* inverse_deviation) {
  const DnnOperand input(handle, x_shape, x);
  const NormCall call = {
      input, {handle, y_shape, y, alpha, beta, {&input}}, {handle, vectors, scale}, epsilon};
  call.Check(mode);
  const auto vector = [&](void* data) { return DnnResult(handle, vectors, data); };
  StreamOf(handle).Enqueue([call, new_share, offset = DnnOperand(handle, vectors, offset),
                            running_mean = vector(running_mean),
                            running_variance = vector(running_variance), mean = vector(mean),
                            inverse = vector(inverse_deviation)] {
    const auto centres = call.Averages([&](int64_t i, int64_t /*c*/) { return call.x[i]; });
    const auto spreads =
        call.Averages([&](int64_t i, int64_t c) { return std::pow(call.x[i] - centres[c], 2); });
    call.Normalize(centres, spreads, offset);
    for (int64_t c = 0; c < mean.size; ++c) {
      const double unbiased = spreads[c] * call.count() / (call.count() - 1);
      // The old values are read whatever the share, so a NaN in them stays.
      running_mean.Set(c, (1 - new_share) * running_mean[c] + new_share * centres[c]);
      running_variance.Set(c, (1 - new_share) * running_variance[c] + new_share * unbiased);
      mean.Set(c, centres[c]);
      inverse.Set(c, 1 / std::sqrt(spreads[c] + call.epsilon));
    }
  });
}

void BatchNormalizationBackward(DnnHandle handle, DnnNormMode mode, const void* alpha,
                                const void* beta, const void* vector_alpha, const void* vector_beta,
                                DnnTensor x_shape, const void* x, DnnTensor dy_shape,
                                const void* dy, DnnTensor dx_shape, void* dx, DnnTensor vectors,
                                const void* scale, void* d_scale, void* d_offset, double epsilon,
                                const void* mean, const void* inverse_deviation) {
  const DnnOperand input(handle, x_shape, x);
  const DnnOperand gradient(handle, dy_shape, dy);
  const NormCall call = {input,
                         {handle, dx_shape, dx, alpha, beta, {&input, &gradient}},
                         {handle, vectors, scale},
                         epsilon};
  call.Check(mode);
  RequireAlike(input, gradient);
  const auto vector = [&](void* data) {
    return DnnResult(handle, vectors, data, vector_alpha, vector_beta, {&call.scale});
  };
  StreamOf(handle).Enqueue([call, gradient, d_scale = vector(d_scale), d_offset = vector(d_offset),
                            mean = DnnOperand(handle, vectors, mean),
                            inverse = DnnOperand(handle, vectors, inverse_deviation)] {
    const auto standard = [&](int64_t i, int64_t c) { return (call.x[i] - mean[c]) * inverse[c]; };
    const auto shifts = call.Averages([&](int64_t i, int64_t /*c*/) { return gradient[i]; });
    const auto slopes =
        call.Averages([&](int64_t i, int64_t c) { return gradient[i] * standard(i, c); });
    call.ForEach([&](int64_t i, int64_t c) {
      call.result.Set(
          i, call.scale[c] * inverse[c] * (gradient[i] - shifts[c] - standard(i, c) * slopes[c]));
    });
    for (int64_t c = 0; c < mean.size; ++c) {
      d_scale.Set(c, slopes[c] * call.count());
      d_offset.Set(c, shifts[c] * call.count());
    }
  });
}

}  // namespace

void InstallBatchNormCalls(DnnApi& api) { THAW_DNN_BATCH_NORM_CALLS(THAW_STAND_IN) }

}  // namespace thaw::impl::gpu::sim
