#include "kernels/segment/checks.h"

#include "kernels/segment/segments.h"

namespace thaw::impl {

Status CheckSortedSegmentShapes(const Shape& data, const Shape& ids) {
  THAW_REQUIRE(data.rank() > 0 && ids == Shape{data[0]},
               "segment_ids must be a vector with an id for each row of data ", data,
               ", but has shape ", ids);
  return OkStatus();
}

StatusOr<int64_t> CheckUnsortedSegmentShapes(const KernelContext& context) {
  const Shape& data = context.input(0).shape();
  const Shape& ids = context.input(1).shape();
  THAW_REQUIRE(ids.rank() <= data.rank() && data.Slice(0, ids.rank()) == ids, "the shape of data, ",
               data, ", must start with that of segment_ids, ", ids);
  return ReadRowCount(context.input(2), "num_segments");
}

Status CheckIdsAreBelow(const Indices& ids, int64_t segments) {
  for (int64_t i = 0; i < ids.size(); ++i) {
    THAW_REQUIRE(ids[i] < segments, "segment_ids[", i, "] = ", ids[i],
                 " is not below num_segments, ", segments);
  }
  return OkStatus();
}

StatusOr<Shape> SpreadShape(const Shape& segments, const Shape& ids) {
  THAW_REQUIRE(segments.rank() > 0, "a scalar has no segments");
  Shape shape = ids;
  shape.Append(segments.Slice(1));
  return shape;
}

Status CheckSparseSegmentShapes(const KernelContext& context) {
  const Shape& indices = context.input(kRowIndices).shape();
  const Shape& ids = context.input(kSegmentIds).shape();
  THAW_REQUIRE(context.input(kSegmentData).rank() > 0, "the data must not be a scalar");
  THAW_REQUIRE(indices.rank() == 1 && indices == ids,
               "indices and segment_ids must be vectors of one length, but have shapes ", indices,
               " and ", ids);
  return OkStatus();
}

StatusOr<int64_t> CheckSparseSegmentIds(const Indices& indices, int64_t data_rows,
                                        const Indices& ids, const Tensor* num_segments) {
  THAW_RETURN_IF_ERROR(CheckRowIds(indices, data_rows, "indices"));
  THAW_ASSIGN_OR_RETURN(int64_t segments, CountSortedSegments(ids));
  if (num_segments != nullptr) {
    THAW_ASSIGN_OR_RETURN(segments, ReadRowCount(*num_segments, "num_segments"));
    THAW_RETURN_IF_ERROR(CheckRowIds(ids, segments, "segment_ids"));
  }
  return segments;
}

Status CheckSparseSegmentGradIds(const Indices& indices, int64_t output_rows, const Indices& ids,
                                 int64_t segments) {
  THAW_RETURN_IF_ERROR(CheckRowIds(indices, output_rows, "indices"));
  return CheckRowIds(ids, segments, "segment_ids");
}

StatusOr<Shape> BinsShape(const KernelContext& context, bool is_dense) {
  const Tensor& input = context.input(0);
  const Tensor& weights = context.input(2);
  THAW_REQUIRE(!is_dense || input.rank() <= 2, "input must have at most 2 axes, but has shape ",
               input.shape());
  THAW_ASSIGN_OR_RETURN(const int64_t size, ReadRowCount(context.input(1), "size"));
  THAW_REQUIRE(weights.size() == 0 || weights.shape() == input.shape(),
               "weights must be empty or have the shape of the values, ", input.shape(),
               ", but has shape ", weights.shape());
  return is_dense && input.rank() == 2 ? Shape{input.dim(0), size} : Shape{size};
}

Status CheckCountedValues(const Indices& values) {
  for (const int64_t value : values) {
    THAW_REQUIRE(value >= 0, "cannot count the negative value ", value);
  }
  return OkStatus();
}

}  // namespace thaw::impl
