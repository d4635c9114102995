// The work that a product does on its results while they are still in registers.
#ifndef THAW_KERNELS_SIMD_EPILOGUE_H_
#define THAW_KERNELS_SIMD_EPILOGUE_H_

#include <cstdint>
#include <limits>

namespace thaw::impl {

// A curve, and then a clamp. NaN passes through both.
struct Activation {
  enum class Curve : uint8_t { kNone, kLeakyRelu, kElu, kTanh, kSigmoid, kGelu, kTanhGelu };

  Curve curve = Curve::kNone;
  float alpha = 0;  // The slope of kLeakyRelu below zero.
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();
};

// result = activation(product + bias + residual)
struct Epilogue {
  const float* bias = nullptr;      // One for each column.
  const float* residual = nullptr;  // Laid out as the result is. It may be the result's memory.
  Activation activation;
};

// The same as a pass of its own, over one row. `sums` may be `result`.
void ApplyEpilogue(const Epilogue& epilogue, const float* sums, float* result, int64_t count);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_SIMD_EPILOGUE_H_
