// What the kernels of every device read from, and demand of, the arguments of these ops.
#ifndef THAW_KERNELS_MATH_CHECKS_H_
#define THAW_KERNELS_MATH_CHECKS_H_

#include <cstdint>
#include <string_view>
#include <vector>

#include "core/kernel.h"

namespace thaw::impl {

// These three read the elements. The first two pass any tensor of floats.
Status RequireNoIntegerZero(const Tensor& divisors);
Status RequireNoNegativeInteger(const Tensor& exponents);
Status RequireFinite(const Tensor& wide_floats, std::string_view message);

Status CheckClipBounds(const Tensor& x, const Tensor& lowest, const Tensor& highest);
Status CheckCrossFactors(const Tensor& left, const Tensor& right);
Status CheckSearchRows(const Tensor& sorted, const Tensor& values);
StatusOr<std::vector<float>> BucketBoundaries(const Attrs& attrs);

// How many bits of the mantissa to clear so that converting rounds towards zero, where the node
// asks for that. A half counts as the float that it widens to.
int BitsDroppedByCast(const Attrs& attrs);

struct SelectShapes {
  Shape condition;  // What it is read as.
  Shape output;     // All three inputs broadcast to it.
};
using SelectShapesFunction = StatusOr<SelectShapes> (*)(const KernelContext&);
StatusOr<SelectShapes> ShapesOfSelect(const KernelContext& context);
StatusOr<SelectShapes> ShapesOfSelectV2(const KernelContext& context);

StatusOr<int64_t> RangeLength(const Tensor& start, const Tensor& limit, const Tensor& delta);
StatusOr<int64_t> LinSpaceLength(const KernelContext& context);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_MATH_CHECKS_H_
