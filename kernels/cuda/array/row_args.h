// Routines that follow indices. In a list of rows, the number of rows stands for "none".
#ifndef THAW_KERNELS_CUDA_ARRAY_ROW_ARGS_H_
#define THAW_KERNELS_CUDA_ARRAY_ROW_ARGS_H_

#include <cstdint>

#include "core/dtype.h"
#include "kernels/cuda/array/divisor.h"
#include "kernels/cuda/array/units.h"
#include "kernels/cuda/driver/fault.h"

namespace thaw::impl::gpu {

// The rows of [batch, outer, limit] that indices[batch, count] pick, as [batch, outer, count].
struct RowPicker {
  const void* indices = nullptr;
  DType dtype = DType::kInt64;
  int64_t limit = 0;
  Divisor count;
  Divisor outer;
  bool wraps = false;
  Fault fault;  // Without one, an index that is out of range is no error.
};

struct PickRowsArgs {
  RowPicker picker;
  int64_t* rows;
  int64_t count;
  int64_t none;
};

// Adds some axes' share to the row that each vector of `depth` coordinates picks.
struct FlattenArgs {
  const void* vectors = nullptr;
  DType dtype = DType::kInt64;
  int64_t* rows = nullptr;
  int64_t count = 0;
  int64_t none = 0;
  int depth = 0;
  int first_axis = 0;
  int axes = 0;
  int64_t limits[kMostWalkedAxes] = {};
  int64_t strides[kMostWalkedAxes] = {};
  Fault fault;
};

// A row that is not there reads as zeros.
struct GatherRowsArgs {
  RowPicker picker;
  const void* const* addresses;  // Where not null, stands in for `picker` and `params`.
  const void* params;
  void* result;
  int64_t count;  // This and `width` are in units.
  Divisor width;
  int unit;
};

// Ascending rows, and where each was before sorting. Null `positions` means that none has moved.
struct SortedRows {
  const int64_t* rows;
  const int64_t* positions;
  int64_t count;
};

struct ScatterRowsArgs {
  SortedRows sorted;
  int64_t none;
  void* target;
  const void* updates;
  int64_t update_stride;  // Zero where one row serves all.
  Divisor width;
  Fault guard;  // Nothing is written if this or an earlier one was raised.
};

// Sizes are in units.
struct AssignRowsArgs {
  ScatterRowsArgs scatter;
  int unit;
};

struct CombineRowsArgs {
  enum class Op : uint8_t { kAdd, kSub, kMul, kDiv, kMin, kMax };

  ScatterRowsArgs scatter;
  DType dtype;
  Op op;
};

// Row r of `product` is the sum of weights[p] * matrix[sources[p]] over the entries p of that row.
struct SumWeightedRowsArgs {
  SortedRows sorted;
  const int64_t* sources;
  const void* weights;
  const void* matrix;
  void* product;
  DType dtype;
  int64_t count;
  Divisor width;
};

// ends[r] is how many of the rows are r or less.
struct FindRowEndsArgs {
  SortedRows sorted;
  int64_t* ends;
  int64_t count;
};

struct CheckIntegersArgs {
  enum class Rule : uint8_t { kNotZero, kAscending };

  const void* values;
  DType dtype;
  int64_t count;
  Rule rule;
  Fault fault;
};

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_ARRAY_ROW_ARGS_H_
