// Between the messages of TensorFlow's files and dtypes, shapes and tensors.
#ifndef THAW_CORE_IO_TENSOR_PROTO_H_
#define THAW_CORE_IO_TENSOR_PROTO_H_

#include "core/tensor.h"
#include "proto/tensor.pb.h"

namespace thaw::impl {

// UNIMPLEMENTED for a dtype that thaw lacks.
StatusOr<DType> DTypeFromProto(int number);
StatusOr<PartialShape> PartialShapeFromProto(const proto::TensorShapeProto& shape);
// Refuses unknown sizes, and more elements than any tensor can have.
StatusOr<Shape> ShapeFromProto(const proto::TensorShapeProto& shape);

// How many elements the list for `dtype` spells out.
int64_t ListedElements(const proto::TensorProto& message, DType dtype);

// Allocates whatever the shape says, however few values the message lists.
StatusOr<Tensor> TensorFromProto(const proto::TensorProto& message);
// The same, for a message whose dtype and shape are recorded elsewhere.
StatusOr<Tensor> TensorFromProto(const proto::TensorProto& message, DType dtype,
                                 const Shape& shape);

proto::DataType DTypeToProto(DType dtype);
void ShapeToProto(const PartialShape& shape, proto::TensorShapeProto& message);
// Adds the numbers or strings of `tensor` to the list for its dtype.
void ListElements(const Tensor& tensor, proto::TensorProto& message);

// Makes every byte of a bool tensor 0 or 1, which files do not promise. Ignores other dtypes.
void NormalizeBools(Tensor& tensor);

}  // namespace thaw::impl

#endif  // THAW_CORE_IO_TENSOR_PROTO_H_
