#ifndef THAW_KERNELS_CUDA_ELEMENTWISE_MAP_ARGS_H_
#define THAW_KERNELS_CUDA_ELEMENTWISE_MAP_ARGS_H_

#include <cstddef>
#include <cstdint>

#include "core/dtype.h"
#include "kernels/cuda/array/divisor.h"
#include "kernels/cuda/driver/fault.h"
#include "kernels/cuda/elementwise/functions.h"

namespace thaw::impl::gpu {

// A piece of an output, and of up to three inputs that broadcast to it. It is small enough for
// offsets of 32 bits.
struct Walk {
  static constexpr int kMostInputs = 3;
  static constexpr int kMostAxes = 6;
  static constexpr int64_t kMostElements = int64_t{1} << 30;

  struct Axis {
    Divisor size;
    uint32_t strides[kMostInputs];
  };

  const void* inputs[kMostInputs];
  void* output;
  DType input_type;  // Of the last input, and never a quantized one.
  DType output_type;
  uint32_t count;
  int rank;
  Axis axes[kMostAxes];  // Innermost first.
};

template <typename Function>
struct MapArgs {
  Walk walk;
  Function function;
  float parameter;
  int bits;     // Of an input's element.
  Fault fault;  // For an integer divisor of zero, or a negative integer exponent.
};

struct CastArgs {
  Walk walk;
  int dropped_bits;
};

// The inputs are the values, the lower bounds and the upper bounds.
struct ClipArgs {
  Walk walk;
};

// The first input chooses between the other two.
struct SelectArgs {
  Walk walk;
  size_t width;
};

struct AddAllArgs {
  static constexpr int kMostTerms = 16;

  const void* terms[kMostTerms];
  int num_terms;
  DType term_type;
  const void* subtotal;  // Of earlier terms, in the compute type. May be null.
  void* sum;
  DType sum_type;
  int64_t count;
};

struct FindNonFiniteArgs {
  const void* values;
  DType dtype;
  int64_t count;
  Fault fault;
};

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_ELEMENTWISE_MAP_ARGS_H_
