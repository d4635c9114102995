// The one loop behind the segment ops and sparse arithmetic.
#ifndef THAW_KERNELS_SEGMENT_FOLD_ROWS_H_
#define THAW_KERNELS_SEGMENT_FOLD_ROWS_H_

#include <cstdint>
#include <span>

#include "core/tensor.h"
#include "core/thread_pool.h"

namespace thaw::impl {

enum class RowFold : uint8_t { kSum, kProd, kMin, kMax };

// Step i folds row `sources[i]` of the data into row `targets[i]` of the result.
// The caller has checked that those rows exist.
struct RowFolding {
  RowFold fold = RowFold::kSum;
  int64_t row_size = 1;
  std::span<const int64_t> targets;  // A negative target skips its step.
  const int64_t* sources = nullptr;  // Null means that step i takes row i.
  Tensor weights;                    // Optional, for sums: a factor for each step.
  Tensor initial;                    // Optional: a scalar that first fills the result.
};

// All the tensors have the same dtype, one of kComputeTypes. Each row of the result sees
// its steps in order, so that no result depends on the number of threads.
Status FoldRows(const RowFolding& folding, const Tensor& data, Tensor& result, ThreadPool& pool);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_SEGMENT_FOLD_ROWS_H_
