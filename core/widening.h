// Gives a kernel the dtypes that it was not compiled for, by converting around it.
#ifndef THAW_CORE_WIDENING_H_
#define THAW_CORE_WIDENING_H_

#include <memory>
#include <string>
#include <vector>

#include "core/kernel.h"

namespace thaw::impl {

// Says in which dtype a kernel computes, for the dtype of its data.
using ComputeRule = DType (*)(DType);

// Half and bfloat16 become float.
DType WidenHalves(DType dtype);
// Also 8- and 16-bit integers become int32, and uint32 becomes int64. Every value is kept,
// and results wrap as they would have. That leaves kComputeTypes.
DType WidenNarrow(DType dtype);
// Every integer becomes int64, uint64 by wrapping: right for indices, sums and products only.
// Halves become float.
DType WidenToInt64(DType dtype);

inline constexpr DTypeSet kComputeReals = kWideFloats | kIndices | DType::kUint64;
inline constexpr DTypeSet kComputeTypes = kComputeReals | kComplexes;

struct Widening {
  std::string type_attr;
  ComputeRule rule;
};

// `kernel` itself where no rule changes a type of `call`. Otherwise a kernel that converts
// the inputs, runs `kernel` as if the attributes had the wider types, and converts back.
std::unique_ptr<Kernel> WidenKernel(std::unique_ptr<Kernel> kernel, const OpCall& call,
                                    const std::vector<Widening>& widenings);

}  // namespace thaw::impl

#endif  // THAW_CORE_WIDENING_H_
