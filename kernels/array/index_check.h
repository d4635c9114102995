// Checking the indices of gathers and scatters.
#ifndef THAW_KERNELS_ARRAY_INDEX_CHECK_H_
#define THAW_KERNELS_ARRAY_INDEX_CHECK_H_

#include <cstdint>
#include <string_view>

#include "core/attr.h"
#include "core/convert.h"

namespace thaw::impl {

// What to do with an index that is out of range. An ignored one gathers zeros, or scatters nothing.
enum class BadIndices : uint8_t { kRefuse, kIgnore };

inline constexpr std::string_view kBadIndicesAttr =
    "bad_indices_policy: {'', 'DEFAULT', 'ERROR', 'IGNORE'} = ''";
// kRefuse for an op that lacks the attribute.
BadIndices BadIndicesOf(const Attrs& attrs);

// Checks that each index is in [0, limit). `what` and `shape` describe the tensor that they are
// from.
Status CheckIndexRange(const Indices& indices, int64_t limit, std::string_view what,
                       const Shape& shape);

// For integers that are about to divide.
Status CheckDivisors(const Tensor& updates);

// Each vector along the last axis of `indices` picks a slice of a tensor of that shape. Returns an
// int64 tensor of their row-major numbers, with -1 for an ignored one.
StatusOr<Tensor> FlattenNdIndices(const Tensor& indices, const Shape& shape, BadIndices policy);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_ARRAY_INDEX_CHECK_H_
