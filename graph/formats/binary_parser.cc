#include "graph/formats/binary_parser.h"

#include <climits>

#include "core/io/file_kind.h"
#include "google/protobuf/io/coded_stream.h"
#include "graph/formats/wire.h"

namespace thaw::impl {
namespace {

namespace protobuf = google::protobuf;

// A constant in a function of a SavedModel is nine deep.
constexpr int kDeepestDescent = 12;

Status Damaged() { return DataLoss("the file is damaged: ", kCopyItAgain); }

Status MergeFields(std::string_view bytes, protobuf::Message& message) {
  if (bytes.size() > INT_MAX) return Unimplemented("a list of more than 2 GB cannot be read");
  protobuf::io::CodedInputStream stream(reinterpret_cast<const uint8_t*>(bytes.data()),
                                        static_cast<int>(bytes.size()));
  const bool merged = message.MergeFromCodedStream(&stream) && stream.ConsumedEntireMessage();
  return merged ? OkStatus() : Damaged();
}

bool IsTensorContent(const protobuf::FieldDescriptor& field) {
  return field.containing_type() == proto::TensorProto::descriptor() &&
         field.number() == proto::TensorProto::kTensorContentFieldNumber;
}

Status Descend(std::string_view bytes, protobuf::Message& message, LargeContents& contents,
               size_t large_bytes, int depth) {
  if (depth > kDeepestDescent) return MergeFields(bytes, message);
  const char* unmerged = bytes.data();
  for (ByteReader reader(bytes); !reader.at_end();) {
    const char* start = reader.rest().data();
    const std::optional<WireField> wire = ReadWireField(reader);
    if (!wire)
      return reader.ok() || depth > 0 ? Damaged()
                                      : DataLoss("the file is truncated: ", kCopyItAgain);
    if (wire->payload.size() < large_bytes) continue;
    const auto* field = message.GetDescriptor()->FindFieldByNumber(static_cast<int>(wire->number));
    if (field == nullptr || (field->message_type() == nullptr && !IsTensorContent(*field)))
      continue;

    THAW_RETURN_IF_ERROR(MergeFields({unmerged, start}, message));
    unmerged = reader.rest().data();
    if (IsTensorContent(*field)) {
      contents[static_cast<proto::TensorProto*>(&message)] = wire->payload;
      continue;
    }
    const protobuf::Reflection& reflection = *message.GetReflection();
    protobuf::Message* child = field->is_repeated() ? reflection.AddMessage(&message, field)
                                                    : reflection.MutableMessage(&message, field);
    if (field->message_type() == proto::Unread::descriptor()) continue;
    THAW_RETURN_IF_ERROR(Descend(wire->payload, *child, contents, large_bytes, depth + 1));
  }
  return MergeFields({unmerged, bytes.data() + bytes.size()}, message);
}

}  // namespace

Status ParseBinaryProto(std::string_view bytes, protobuf::Message& message, LargeContents& contents,
                        size_t large_bytes) {
  return Descend(bytes, message, contents, large_bytes, 0);
}

}  // namespace thaw::impl
