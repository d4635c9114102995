// What surrounds a call to cuDNN.
#ifndef THAW_KERNELS_CUDA_RNN_SEQUENCES_ARGS_H_
#define THAW_KERNELS_CUDA_RNN_SEQUENCES_ARGS_H_

#include <cstdint>

#include "core/dtype.h"
#include "kernels/cuda/driver/fault.h"

namespace thaw::impl::gpu {

// Copies the real rows of a batch, and replaces the others. `output` may be `input`.
struct ReplacePaddingArgs {
  enum class Rows : uint8_t {
    kTimeMajor,   // [steps, batch]
    kBatchMajor,  // [batch, steps]
    kStates,      // [cells, batch]; those of a sequence without steps are not real.
  };

  Rows order;
  int64_t rows;
  int64_t row_bytes;
  int64_t steps;
  int64_t batch;
  const int32_t* lengths;
  const void* input;
  const void* replacement;  // Null for zeros.
  void* output;
};

// The start of a reserve space: a mark, the digits of a fingerprint, and samples of the input.
struct ReserveHeaderArgs {
  bool is_check;  // Raises the fault for a header that differs, instead of writing it.
  Fault fault;
  DType dtype;
  void* header;
  int64_t size;
  float mark;
  uint64_t fingerprint;
  int64_t digits;
  int64_t samples;
  DType input_dtype;
  const void* input;
  int64_t input_size;
};

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_RNN_SEQUENCES_ARGS_H_
