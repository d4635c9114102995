#include "kernels/array/index_check.h"

#include <algorithm>
#include <span>
#include <string>

namespace thaw::impl {
namespace {

// "[1,2]" for the element at that row-major position, and nothing for a scalar.
std::string Subscript(int64_t position, Shape shape) {
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    position /= std::exchange(shape[axis], position % shape[axis]);
  }
  return shape.rank() == 0 ? "" : Cat(shape);
}

}  // namespace

BadIndices BadIndicesOf(const Attrs& attrs) {
  const Attr* policy = attrs.Find("bad_indices_policy");
  const bool ignores = policy != nullptr && policy->get<std::string>() == "IGNORE";
  return ignores ? BadIndices::kIgnore : BadIndices::kRefuse;
}

Status CheckIndexRange(const Indices& indices, int64_t limit, std::string_view what,
                       const Shape& shape) {
  for (int64_t i = 0; i < indices.size(); ++i) {
    THAW_REQUIRE(static_cast<uint64_t>(indices[i]) < static_cast<uint64_t>(limit), what,
                 Subscript(i, shape), " = ", indices[i], " is not in [0, ", limit, ")");
  }
  return OkStatus();
}

Status CheckDivisors(const Tensor& updates) {
  const Indices divisors(updates);
  THAW_REQUIRE(std::count(divisors.begin(), divisors.end(), 0) == 0,
               "updates holds a zero, and integers cannot be divided by zero");
  return OkStatus();
}

StatusOr<Tensor> FlattenNdIndices(const Tensor& indices, const Shape& shape, BadIndices policy) {
  const int64_t depth = indices.shape().back();
  const Indices wide(indices);
  Tensor rows(DType::kInt64, indices.shape().Slice(0, indices.rank() - 1));
  for (int64_t i = 0; i < rows.size(); ++i) {
    const std::span<const int64_t> index(wide.begin() + i * depth, depth);
    int64_t row = 0;
    bool fits = true;
    for (int axis = 0; axis < depth; ++axis) {
      fits &= static_cast<uint64_t>(index[axis]) < static_cast<uint64_t>(shape[axis]);
      row = row * shape[axis] + index[axis];
    }
    THAW_REQUIRE(fits || policy == BadIndices::kIgnore, "indices", Subscript(i, rows.shape()),
                 " = ", index, " does not index into shape ", shape);
    rows.data<int64_t>()[i] = fits ? row : -1;
  }
  return rows;
}

}  // namespace thaw::impl
