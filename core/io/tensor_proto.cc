#include "core/io/tensor_proto.h"

#include <algorithm>
#include <cstring>

#include "core/convert.h"
#include "core/io/byte_reader.h"

namespace thaw::impl {
namespace {

// The list that holds the elements of one dtype, and how to convert them.
struct ValueList {
  const void* data = nullptr;
  int64_t size = 0;
  DType from = DType::kInvalid;
  DType to = DType::kInvalid;
};

ValueList PlainValues(const proto::TensorProto& message, DType dtype) {
  const auto of = []<typename T>(const google::protobuf::RepeatedField<T>& field, DType to) {
    return ValueList{field.data(), field.size(), kDTypeOf<T>, to};
  };
  const auto pairs = [dtype](const auto& field) {
    return ValueList{field.data(), field.size() / 2, dtype, dtype};
  };
  switch (dtype) {
    case DType::kFloat:
      return of(message.float_val(), dtype);
    case DType::kDouble:
      return of(message.double_val(), dtype);
    case DType::kInt64:
      return of(message.int64_val(), dtype);
    case DType::kUint32:
      return of(message.uint32_val(), dtype);
    case DType::kUint64:
      return of(message.uint64_val(), dtype);
    case DType::kBool:
      return of(message.bool_val(), dtype);
    case DType::kComplex64:
      return pairs(message.scomplex_val());
    case DType::kComplex128:
      return pairs(message.dcomplex_val());
    case DType::kHalf:
    case DType::kBfloat16:
      return of(message.half_val(), DType::kUint16);
    default:
      return of(message.int_val(), StorageType(dtype));
  }
}

// Gives the elements from `listed` on the value of the one before, in doubling steps.
void RepeatLast(Tensor& tensor, int64_t listed) {
  for (int64_t done = listed; done < tensor.size();) {
    const int64_t count = std::min(done - listed + 1, tensor.size() - done);
    CopyElements(tensor, listed - 1, tensor, done, count);
    done += count;
  }
}

// All the lengths come first, then all the bytes.
StatusOr<Tensor> StringsFromContent(std::string_view content, const Shape& shape) {
  THAW_REQUIRE(shape.num_elements() <= content.size(), "the strings of a tensor are cut short");
  Tensor tensor(DType::kString, shape);
  ByteReader reader(content);
  std::vector<uint64_t> lengths(tensor.size());
  for (uint64_t& length : lengths) length = reader.Varint();
  for (int64_t i = 0; i < tensor.size(); ++i) {
    tensor.data<std::string>()[i] = reader.Bytes(lengths[i]);
  }
  THAW_REQUIRE(reader.ok() && reader.at_end(), "the strings of a tensor do not fit their lengths");
  return tensor;
}

StatusOr<Tensor> FromContent(std::string_view content, DType dtype, const Shape& shape) {
  if (dtype == DType::kString) return StringsFromContent(content, shape);
  const size_t needed = shape.num_elements() * SizeOf(dtype);
  THAW_REQUIRE(content.size() == needed, "a tensor of ", dtype, shape, " needs ", needed,
               " bytes, but has ", content.size());
  Tensor tensor(dtype, shape);
  std::memcpy(tensor.data<void>(), content.data(), needed);
  NormalizeBools(tensor);
  return tensor;
}

// Converts the elements of `tensor`, seen as `from`, to those of `field`.
template <typename T>
void FillList(const Tensor& tensor, DType from, google::protobuf::RepeatedField<T>& field) {
  const int64_t count = tensor.bytes() / SizeOf(from);
  field.Resize(count, T());
  ConvertElements(from, tensor.data<void>(), kDTypeOf<T>, field.mutable_data(), count);
}

}  // namespace

StatusOr<DType> DTypeFromProto(int number) {
  const DType dtype = DTypeFromNumber(number);
  if (dtype != DType::kInvalid) return dtype;
  THAW_REQUIRE(number != proto::DT_INVALID, "the dtype is not set");
  const std::string& name = proto::DataType_Name(number);
  return Unimplemented("dtype ", name.empty() ? Cat(number) : name, " is not supported");
}

StatusOr<PartialShape> PartialShapeFromProto(const proto::TensorShapeProto& shape) {
  constexpr int kHighestRank = 254;  // As in TensorFlow.
  if (shape.unknown_rank()) return PartialShape();
  THAW_REQUIRE(shape.dim_size() <= kHighestRank, "a shape has ", shape.dim_size(), " axes");
  Shape dims;
  for (const auto& dim : shape.dim()) dims.push_back(dim.size());
  for (int64_t size : dims) THAW_REQUIRE(size >= kUnknown, "shape ", dims, " has a negative size");
  return PartialShape(std::move(dims));
}

StatusOr<Shape> ShapeFromProto(const proto::TensorShapeProto& shape) {
  constexpr int64_t kMostElements = int64_t{1} << 56;  // So that counting bytes cannot overflow.
  THAW_ASSIGN_OR_RETURN(const PartialShape partial, PartialShapeFromProto(shape));
  THAW_REQUIRE(partial.is_complete(), "a tensor cannot have shape ", partial);
  THAW_REQUIRE(partial.dims().num_elements() <= kMostElements, "shape ", partial,
               " has too many elements");
  return partial.dims();
}

int64_t ListedElements(const proto::TensorProto& message, DType dtype) {
  return dtype == DType::kString ? message.string_val_size() : PlainValues(message, dtype).size;
}

StatusOr<Tensor> TensorFromProto(const proto::TensorProto& message) {
  THAW_ASSIGN_OR_RETURN(const DType dtype, DTypeFromProto(message.dtype()));
  THAW_ASSIGN_OR_RETURN(const Shape shape, ShapeFromProto(message.tensor_shape()));
  return TensorFromProto(message, dtype, shape);
}

StatusOr<Tensor> TensorFromProto(const proto::TensorProto& message, DType dtype,
                                 const Shape& shape) {
  if (shape.num_elements() == 0) return Tensor(dtype, shape);
  if (kHandles.contains(dtype)) {
    if (message.variant_val().empty() && message.resource_handle_val().empty()) {
      return Tensor(dtype, shape);
    }
    return Unimplemented("a stored value of dtype ", dtype, " cannot be read");
  }
  if (!message.tensor_content().empty()) return FromContent(message.tensor_content(), dtype, shape);

  // Like TensorFlow, this ignores values beyond the shape.
  const int64_t listed = std::min(ListedElements(message, dtype), shape.num_elements());
  if (listed == 0) return Tensor::Zeros(dtype, shape);
  Tensor tensor(dtype, shape);
  if (dtype == DType::kString) {
    std::copy_n(message.string_val().begin(), listed, tensor.data<std::string>());
  } else {
    const ValueList values = PlainValues(message, dtype);
    ConvertElements(values.from, values.data, values.to, tensor.data<void>(), listed);
  }
  RepeatLast(tensor, listed);
  return tensor;
}

proto::DataType DTypeToProto(DType dtype) { return static_cast<proto::DataType>(dtype); }

void ShapeToProto(const PartialShape& shape, proto::TensorShapeProto& message) {
  message.set_unknown_rank(!shape.has_rank());
  for (const int64_t size : shape.dims()) message.add_dim()->set_size(size);
}

void ListElements(const Tensor& tensor, proto::TensorProto& message) {
  if (tensor.size() == 0) return;
  switch (const DType dtype = tensor.dtype()) {
    case DType::kString:
      for (const std::string& text : tensor.values<std::string>()) message.add_string_val(text);
      return;
    case DType::kFloat:
      return FillList(tensor, dtype, *message.mutable_float_val());
    case DType::kDouble:
      return FillList(tensor, dtype, *message.mutable_double_val());
    case DType::kInt64:
      return FillList(tensor, dtype, *message.mutable_int64_val());
    case DType::kUint32:
      return FillList(tensor, dtype, *message.mutable_uint32_val());
    case DType::kUint64:
      return FillList(tensor, dtype, *message.mutable_uint64_val());
    case DType::kBool:
      return FillList(tensor, dtype, *message.mutable_bool_val());
    case DType::kComplex64:
      return FillList(tensor, DType::kFloat, *message.mutable_scomplex_val());
    case DType::kComplex128:
      return FillList(tensor, DType::kDouble, *message.mutable_dcomplex_val());
    case DType::kHalf:
    case DType::kBfloat16:
      return FillList(tensor, DType::kUint16, *message.mutable_half_val());
    default:
      return FillList(tensor, StorageType(dtype), *message.mutable_int_val());
  }
}

void NormalizeBools(Tensor& tensor) {
  if (tensor.dtype() != DType::kBool) return;
  for (uint8_t& byte : tensor.values<uint8_t>()) byte = byte != 0;
}

}  // namespace thaw::impl
