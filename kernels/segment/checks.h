// What the segment ops ask of their inputs, on any device. Only the functions that take Indices
// read ids; the others need just the count of rows in the host's memory.
#ifndef THAW_KERNELS_SEGMENT_CHECKS_H_
#define THAW_KERNELS_SEGMENT_CHECKS_H_

#include <cstdint>

#include "core/convert.h"
#include "core/kernel.h"

namespace thaw::impl {

Status CheckSortedSegmentShapes(const Shape& data, const Shape& ids);

// Returns num_segments.
StatusOr<int64_t> CheckUnsortedSegmentShapes(const KernelContext& context);
Status CheckIdsAreBelow(const Indices& ids, int64_t segments);

// The shape of the output of _SpreadSegments.
StatusOr<Shape> SpreadShape(const Shape& segments, const Shape& ids);

// The inputs of the SparseSegment ops, forward and backward. Some lack the last.
enum SparseSegmentInput : uint8_t { kSegmentData, kRowIndices, kSegmentIds, kOutputRows };

Status CheckSparseSegmentShapes(const KernelContext& context);
// Returns the number of segments. `num_segments` is null for the ops that lack it.
StatusOr<int64_t> CheckSparseSegmentIds(const Indices& indices, int64_t data_rows,
                                        const Indices& ids, const Tensor* num_segments);
Status CheckSparseSegmentGradIds(const Indices& indices, int64_t output_rows, const Indices& ids,
                                 int64_t segments);

// The shape of the output of Bincount, or of DenseBincount, which counts a matrix row by row.
StatusOr<Shape> BinsShape(const KernelContext& context, bool is_dense);
Status CheckCountedValues(const Indices& values);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_SEGMENT_CHECKS_H_
