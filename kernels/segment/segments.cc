#include "kernels/segment/segments.h"

#include <cmath>

#include "kernels/array/index_check.h"

namespace thaw::impl {

Shape WithRowCount(const Shape& shape, int64_t rows, int replaced_axes) {
  Shape result = shape.Slice(replaced_axes);
  result.Insert(0, rows);
  return result;
}

PartialShape WithPartialRowCount(const PartialShape& shape, int64_t rows, int replaced_axes) {
  if (replaced_axes < 0 || shape.rank() < replaced_axes) return {};
  return WithRowCount(shape.dims(), rows, replaced_axes);
}

Status CheckRowIds(const Indices& ids, int64_t limit, std::string_view what) {
  return CheckIndexRange(ids, limit, what, {ids.size()});
}

StatusOr<int64_t> CountSortedSegments(const Indices& ids) {
  if (ids.size() == 0) return 0;
  THAW_REQUIRE(ids[0] >= 0, "segment_ids[0] = ", ids[0], " is negative");
  for (int64_t i = 1; i < ids.size(); ++i) {
    THAW_REQUIRE(ids[i - 1] <= ids[i], "segment_ids must be sorted, but segment_ids[", i,
                 "] = ", ids[i], " follows ", ids[i - 1]);
  }
  const int64_t last = ids[ids.size() - 1];
  THAW_REQUIRE(last < INT64_MAX, "segment id ", last, " is too large");
  return last + 1;
}

int64_t KnownSegmentCount(const ShapeContext& context, int index) {
  const Tensor* ids = context.value(index);
  return ids != nullptr ? CountSortedSegments(Indices(*ids)).value_or(kUnknown) : kUnknown;
}

StatusOr<int64_t> ReadRowCount(const Tensor& tensor, std::string_view what) {
  THAW_ASSIGN_OR_RETURN(const int64_t count, IntScalar(tensor, what));
  THAW_REQUIRE(count >= 0, what, " is ", count, ", but must not be negative");
  return count;
}

Tensor SegmentLengths(const Indices& ids, int64_t segments) {
  Tensor lengths = Tensor::Zeros(DType::kInt64, {segments});
  for (int64_t id : ids) ++lengths.data<int64_t>()[id];
  return lengths;
}

std::string SparseSegmentName(SegmentScale scale, std::string_view suffix) {
  const std::string_view scaled = scale == SegmentScale::kByLength ? "Mean" : "SqrtN";
  return Cat("SparseSegment", scale == SegmentScale::kNone ? "Sum" : scaled, suffix);
}

Status ScaleSegments(SegmentScale scale, const Indices& ids, Tensor& sums) {
  if (scale == SegmentScale::kNone || sums.size() == 0) return OkStatus();
  const Tensor lengths = SegmentLengths(ids, sums.dim(0));
  const int64_t width = sums.size() / sums.dim(0);
  return Dispatch<kComputeTypes>(sums.dtype(), [&]<typename T>() {
    T* row = sums.data<T>();
    for (int64_t length : lengths.values<int64_t>()) {
      if (length > 1) {
        const double real = scale == SegmentScale::kByLength ? length : std::sqrt(length);
        const auto divisor = static_cast<T>(real);
        for (int64_t i = 0; i < width; ++i) row[i] /= divisor;
      }
      row += width;
    }
  });
}

}  // namespace thaw::impl
