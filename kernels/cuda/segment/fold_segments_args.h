// A step folds one row of the data, its source, into one segment, its target.
#ifndef THAW_KERNELS_CUDA_SEGMENT_FOLD_SEGMENTS_ARGS_H_
#define THAW_KERNELS_CUDA_SEGMENT_FOLD_SEGMENTS_ARGS_H_

#include <cstdint>

#include "core/dtype.h"
#include "kernels/cuda/driver/fault.h"
#include "kernels/cuda/reduce/fold.h"

namespace thaw::impl::gpu {

// Device indices of any integer dtype, that must be in [0, limit).
struct IdList {
  const void* ids = nullptr;
  DType dtype = DType::kInt64;
  int64_t limit = 0;
};

// Checks the ids, and writes them as int64. A step that is skipped or bad gets the limit as its
// target, and -1 as its source.
struct ListStepsArgs {
  enum class Order : uint8_t { kSorted, kAny, kAnySkippingNegative };

  int64_t count = 0;
  Order order = Order::kAny;
  IdList targets;
  IdList sources = {};  // With no ids, step i takes row i.
  Fault fault;
  int64_t* listed_targets = nullptr;
  int64_t* listed_sources = nullptr;
  int64_t* source_uses = nullptr;  // Zeros, or null: counts the steps that take each row.
};

// Each level of partial results folds this many of the level below, the lowest being the steps.
inline constexpr int kFanOutBits = 5;

struct FoldSegmentsArgs {
  // What a sum is divided by: a count of steps, or its square root.
  enum class Divide : uint8_t { kNot, kByCount, kBySqrtCount };

  Fold fold = Fold::kSum;
  // Whether a minimum or maximum starts from the finite extreme, or else is zero where empty.
  bool starts_finite = false;
  Divide divide = Divide::kNot;
  // Where not null, each row is divided as it is read, by this count. Otherwise each segment is.
  const int64_t* source_uses = nullptr;

  DType dtype = DType::kInvalid;
  const void* data = nullptr;
  int64_t width = 0;
  int64_t steps = 0;
  const int64_t* targets = nullptr;  // Ascending.
  const int64_t* sources = nullptr;
  int64_t segments = 0;
  int64_t* starts = nullptr;  // Scratch for segments + 1.
  void* partials = nullptr;   // Scratch for a row for every 2^kFanOutBits - 1 steps.
  void* output = nullptr;
};

// Sizes are in units of `unit` bytes.
struct SpreadSegmentsArgs {
  IdList ids;
  Fault fault;
  const void* segments;
  void* rows;
  int64_t count;
  int64_t width;
  int unit;
};

struct CountValuesArgs {
  IdList values;  // The limit is the number of bins in each row.
  int64_t count;
  int64_t row_length;
  Fault negative;
  DType dtype;
  int64_t all_bins;
  const void* weights = nullptr;
  bool only_presence = false;
  void* bins = nullptr;        // Zeros; or else, for steps that are still to be folded:
  int64_t* targets = nullptr;  // each value's bin, or all_bins.
};

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_SEGMENT_FOLD_SEGMENTS_ARGS_H_
