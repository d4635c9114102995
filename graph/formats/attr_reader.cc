#include "graph/formats/attr_reader.h"

#include <algorithm>

#include "core/io/tensor_proto.h"

namespace thaw::impl {
namespace {

template <typename T>
StatusOr<Attr> AttrOrError(StatusOr<T> value) {
  if (!value.ok()) return value.status();
  return Attr::Of(*std::move(value));
}

template <typename T, typename Field>
Attr CopiedList(const Field& field) {
  return Attr::ListOf(std::vector<T>(field.begin(), field.end()));
}

template <typename T, typename Field, typename Convert>
StatusOr<Attr> ConvertedList(const Field& field, const Convert& convert) {
  std::vector<T> values;
  for (const auto& item : field) {
    THAW_ASSIGN_OR_RETURN(T value, convert(item));
    values.push_back(std::move(value));
  }
  return Attr::ListOf(std::move(values));
}

}  // namespace

Status AttrReader::ReadAll(const AttrEntries& entries, Attrs& attrs) {
  Status first_error;
  for (const proto::AttrEntry& entry : entries) {
    StatusOr<Attr> attr = Read(entry.value());
    if (attr.ok()) {
      attrs.Set(entry.key(), *std::move(attr));
    } else if (!entry.key().starts_with('_')) {
      first_error.Update(WithContext(attr.status(), Cat("attribute '", entry.key(), "'")));
    }
  }
  return first_error;
}

StatusOr<Attr> AttrReader::Read(const proto::AttrValue& value) {
  switch (value.value_case()) {
    case proto::AttrValue::kList:
      return ReadList(value.list());
    case proto::AttrValue::kS:
      return Attr::String(value.s());
    case proto::AttrValue::kI:
      return Attr::Int(value.i());
    case proto::AttrValue::kF:
      return Attr::Of(value.f());
    case proto::AttrValue::kB:
      return Attr::Of(value.b());
    case proto::AttrValue::kType:
      return AttrOrError(DTypeFromProto(value.type()));
    case proto::AttrValue::kShape:
      return AttrOrError(PartialShapeFromProto(value.shape()));
    case proto::AttrValue::kTensor:
      return AttrOrError(ReadTensor(value.tensor()));
    case proto::AttrValue::kPlaceholder:
      return Attr::Placeholder(value.placeholder());
    case proto::AttrValue::kFunc:
      return AttrOrError(ReadFunctionRef(value.func()));
    case proto::AttrValue::VALUE_NOT_SET:
      break;
  }
  return ReadList({});  // How the oldest files write an empty list.
}

StatusOr<Attr> AttrReader::ReadList(const proto::AttrValue::ListValue& list) {
  if (!list.s().empty()) return CopiedList<std::string>(list.s());
  if (!list.f().empty()) return CopiedList<float>(list.f());
  if (!list.b().empty()) return CopiedList<bool>(list.b());
  if (!list.type().empty()) return ConvertedList<DType>(list.type(), DTypeFromProto);
  if (!list.shape().empty())
    return ConvertedList<PartialShape>(list.shape(), PartialShapeFromProto);
  if (!list.tensor().empty()) {
    return ConvertedList<Tensor>(list.tensor(), [&](const auto& item) { return ReadTensor(item); });
  }
  if (!list.func().empty()) {
    return ConvertedList<FunctionRef>(list.func(),
                                      [&](const auto& item) { return ReadFunctionRef(item); });
  }
  return CopiedList<int64_t>(list.i());
}

StatusOr<FunctionRef> AttrReader::ReadFunctionRef(const proto::NameAttrList& message) {
  FunctionRef function{.name = message.name()};
  THAW_RETURN_IF_ERROR(ReadAll(message.attr(), function.attrs));
  return function;
}

int64_t AttrReader::ImpliedBytes(const proto::TensorProto& message) const {
  const DType dtype = DTypeFromNumber(message.dtype());
  const StatusOr<Shape> shape = ShapeFromProto(message.tensor_shape());
  if (dtype == DType::kInvalid || !shape.ok()) return 0;
  const bool has_content = !message.tensor_content().empty() || contents_.contains(&message);
  if (has_content && !kHandles.contains(dtype)) return 0;
  const int64_t count = shape->num_elements() - ListedElements(message, dtype);
  const size_t text_bytes =
      message.string_val().empty() ? 0 : message.string_val().rbegin()->size();
  const int64_t each = SizeOf(dtype) + text_bytes;
  return std::clamp<int64_t>(count, 0, INT64_MAX / each) * each;
}

bool AttrReader::IsLargeFill(const proto::TensorProto& message) const {
  constexpr int64_t kLargestSpelledOut = 16 << 20;
  if (ImpliedBytes(message) <= std::min(kLargestSpelledOut, implied_bytes_left_)) return false;
  const DType dtype = DTypeFromNumber(message.dtype());
  return !kHandles.contains(dtype) && ListedElements(message, dtype) <= 1;
}

StatusOr<Tensor> AttrReader::ReadTensor(const proto::TensorProto& message) {
  THAW_ASSIGN_OR_RETURN(const DType dtype, DTypeFromProto(message.dtype()));
  THAW_ASSIGN_OR_RETURN(const Shape shape, ShapeFromProto(message.tensor_shape()));
  const int64_t implied = ImpliedBytes(message);
  if (implied > implied_bytes_left_) {
    return ResourceExhausted("a constant of ", dtype, shape, " lists only ",
                             Count(ListedElements(message, dtype), "value"),
                             ", and is too large to fill with the last");
  }
  implied_bytes_left_ -= implied;

  const auto large = contents_.find(&message);
  if (large == contents_.end()) return TensorFromProto(message, dtype, shape);
  const std::string_view content = large->second;
  if (!kPlain.contains(dtype) || content.size() != shape.num_elements() * SizeOf(dtype)) {
    proto::TensorProto whole = message;
    whole.set_tensor_content(std::string(content));
    return TensorFromProto(whole, dtype, shape);
  }
  // Only what products pack gains from staying in the file, and a small file gains too little.
  constexpr size_t kSmallestMappedFile = 8 << 20;
  if (dtype == DType::kFloat && shape.rank() >= 2 && file_.mapping() != nullptr &&
      file_.view().size() >= kSmallestMappedFile) {
    return Tensor::Borrow(dtype, shape, content.data(), file_.mapping());
  }
  Tensor tensor(dtype, shape);
  file_.CopyOut(content, tensor.data<void>());
  NormalizeBools(tensor);
  return tensor;
}

}  // namespace thaw::impl
