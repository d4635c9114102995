// The stand-ins for cuDNN's pooling calls.
#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/cuda/sim/dnn.h"
#include "kernels/cuda/sim/dnn_values.h"

namespace thaw::impl::gpu {

struct OpaqueDnnPooling {
  DnnPoolingMode mode = DnnPoolingMode::kMax;
  std::vector<int> sizes;
  std::vector<int> pads;
  std::vector<int> strides;
  DnnPooling real = nullptr;
};

namespace sim {
namespace {

void CreatePoolingDescriptor(DnnPooling* pooling) {
  CreateDescriptor(&DnnApi::CreatePoolingDescriptor, pooling);
}

void DestroyPoolingDescriptor(DnnPooling pooling) {
  DestroyDescriptor(&DnnApi::DestroyPoolingDescriptor, pooling);
}

void SetPoolingNdDescriptor(DnnPooling pooling, DnnPoolingMode mode, DnnNans nans, int rank,
                            const int* sizes, const int* pads, const int* strides) {
  Require(rank == 2 || rank == 3, "a pooling must have 2 or 3 axes", DnnStatus::kNotSupported);
  Require(nans == DnnNans::kPropagate, "this pooling would drop a NaN");
  for (int i = 0; i < rank; ++i) {
    Require(sizes[i] > 0 && pads[i] >= 0 && strides[i] > 0, "a window's entry is too small");
  }
  Mirror(&DnnApi::SetPoolingNdDescriptor, pooling, mode, nans, rank, sizes, pads, strides);
  *pooling = {
      mode, {sizes, sizes + rank}, {pads, pads + rank}, {strides, strides + rank}, pooling->real};
}

// The output may have any size, so long as each window covers some pixel.
void CheckPooling(DnnPooling pooling, DnnTensor x, DnnTensor y) {
  Require(pooling != nullptr && x != nullptr && y != nullptr, "a descriptor is null");
  const size_t rank = pooling->sizes.size();
  Require(x->sizes.size() == rank + 2 && y->sizes.size() == rank + 2,
          "the descriptors differ in rank");
  Require(x->type == y->type, "the types differ");
  Require(x->sizes[0] == y->sizes[0] && x->sizes[1] == y->sizes[1],
          "the images or the channels differ");
  for (size_t i = 0; i < rank; ++i) {
    const int64_t last = (y->sizes[i + 2] - int64_t{1}) * pooling->strides[i] - pooling->pads[i];
    Require(pooling->pads[i] < pooling->sizes[i] && last < x->sizes[i + 2],
            "a window covers only padding");
  }
}

// Calls `body(output, inputs)` with the offsets of each window's result and of what it covers.
template <typename Body>
void ForEachPooled(const OpaqueDnnPooling& pooling, const OpaqueDnnTensor& x,
                   const OpaqueDnnTensor& y, const Body& body) {
  std::vector<int64_t> taps;
  std::vector<int64_t> widened;
  std::vector<int64_t> shifted;
  int64_t pixels = 1;
  for (size_t axis = 2; axis < y.sizes.size(); ++axis) pixels *= y.sizes[axis];
  for (int64_t pixel = 0; pixel < pixels; ++pixel) {
    taps = {0};
    int64_t output = 0;
    int64_t rest = pixel;
    for (size_t i = pooling.sizes.size(); i-- > 0; rest /= y.sizes[i + 2]) {
      const int64_t place = rest % y.sizes[i + 2];
      output += place * y.strides[i + 2];
      const int64_t start = place * pooling.strides[i] - pooling.pads[i];
      const int64_t end = std::min<int64_t>(start + pooling.sizes[i], x.sizes[i + 2]);
      widened.clear();
      for (int64_t at = std::max<int64_t>(start, 0); at < end; ++at) {
        for (const int64_t tap : taps) widened.push_back(tap + at * x.strides[i + 2]);
      }
      taps.swap(widened);
    }
    for (int64_t n = 0; n < y.sizes[0]; ++n) {
      for (int64_t c = 0; c < y.sizes[1]; ++c) {
        shifted = taps;
        for (int64_t& tap : shifted) tap += n * x.strides[0] + c * x.strides[1];
        body(output + n * y.strides[0] + c * y.strides[1], shifted);
      }
    }
  }
}

void PoolingForward(DnnHandle handle, DnnPooling pooling, const void* alpha, DnnTensor x_shape,
                    const void* x, const void* beta, DnnTensor y_shape, void* y) {
  CheckPooling(pooling, x_shape, y_shape);
  const DnnOperand input(handle, x_shape, x);
  const DnnResult output(handle, y_shape, y, alpha, beta, {&input});
  StreamOf(handle).Enqueue([input, output, pooling = *pooling] {
    // As in the library, a maximum starts from this and not from -infinity.
    const double lowest = input.shape.type == DnnType::kDouble
                              ? std::numeric_limits<double>::lowest()
                              : std::numeric_limits<float>::lowest();
    ForEachPooled(pooling, input.shape, output.shape, [&](int64_t at, const auto& taps) {
      double sum = 0;
      double most = lowest;
      for (const int64_t tap : taps) {
        const double value = input[tap];
        sum += value;
        if (value > most || std::isnan(value)) most = value;
      }
      output.Set(at, pooling.mode == DnnPoolingMode::kMax ? most : sum / taps.size());
    });
  });
}

void PoolingBackward(DnnHandle handle, DnnPooling pooling, const void* alpha, DnnTensor y_shape,
                     const void* y, DnnTensor dy_shape, const void* dy, DnnTensor x_shape,
                     const void* x, const void* beta, DnnTensor dx_shape, void* dx) {
  CheckPooling(pooling, x_shape, y_shape);
  Require(pooling->mode != DnnPoolingMode::kMax, "nothing says where a tie's gradient goes");
  const DnnOperand gradient(handle, dy_shape, dy);
  const DnnResult result(handle, dx_shape, dx, alpha, beta, {&gradient});
  RequireAlike(DnnOperand(handle, y_shape, y), gradient);
  RequireAlike(DnnOperand(handle, x_shape, x), result);
  StreamOf(handle).Enqueue([gradient, result, pooling = *pooling] {
    std::vector<double> sums(result.size);
    ForEachPooled(pooling, result.shape, gradient.shape, [&](int64_t at, const auto& taps) {
      for (const int64_t tap : taps) sums[tap] += gradient[at] / taps.size();
    });
    for (int64_t i = 0; i < result.size; ++i) result.Set(i, sums[i]);
  });
}

}  // namespace

void InstallPoolingCalls(DnnApi& api) { THAW_DNN_POOLING_CALLS(THAW_STAND_IN) }

}  // namespace sim
}  // namespace thaw::impl::gpu
