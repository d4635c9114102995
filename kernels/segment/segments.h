// What the ops that take segment ids share.
#ifndef THAW_KERNELS_SEGMENT_SEGMENTS_H_
#define THAW_KERNELS_SEGMENT_SEGMENTS_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "core/op.h"

namespace thaw::impl {

// `shape` with one axis of size `rows` in place of its first `replaced_axes`.
Shape WithRowCount(const Shape& shape, int64_t rows, int replaced_axes = 1);
PartialShape WithPartialRowCount(const PartialShape& shape, int64_t rows, int replaced_axes = 1);

// Checks that every id is in [0, limit). `what` names the ids in the error.
Status CheckRowIds(const Indices& ids, int64_t limit, std::string_view what);

// One more than the last id, or an error where an id is negative or out of order.
StatusOr<int64_t> CountSortedSegments(const Indices& ids);

// The shape function's view of the same, for the ids in input `index`.
int64_t KnownSegmentCount(const ShapeContext& context, int index);

// A scalar input that gives a number of rows.
StatusOr<int64_t> ReadRowCount(const Tensor& tensor, std::string_view what);

// How often each of `segments` occurs among `ids`, as an int64 vector.
Tensor SegmentLengths(const Indices& ids, int64_t segments);

// How the sum of a segment is scaled.
enum class SegmentScale : uint8_t { kNone, kByLength, kBySqrtLength };

// "SparseSegmentSum", "SparseSegmentMean" or "SparseSegmentSqrtN", and then `suffix`.
std::string SparseSegmentName(SegmentScale scale, std::string_view suffix);

// Divides each row of `sums` as `scale` says. Empty segments are left alone.
Status ScaleSegments(SegmentScale scale, const Indices& ids, Tensor& sums);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_SEGMENT_SEGMENTS_H_
