// Model files: telling their format, the walker of the wire format, text, and importing.
#include "graph/formats/binary_parser.h"
#include "graph/formats/load.h"
#include "proto/saved_model.pb.h"
#include "tests/fuzz/parsers/target.h"

namespace thaw::impl {
namespace {

// As the walker sees it, where every field counts as large.
template <typename Message>
StatusOr<std::string> Walk(std::string_view bytes) {
  google::protobuf::Arena arena;
  Message& message = *static_cast<Message*>(Message::default_instance().New(&arena));
  LargeContents contents;
  THAW_RETURN_IF_ERROR(ParseBinaryProto(bytes, message, contents, /*large_bytes=*/1));
  for (const auto& [tensor, content] : contents) {
    const_cast<proto::TensorProto*>(tensor)->set_tensor_content(std::string(content));
  }
  return message.SerializeAsString();
}

template <typename Message>
void CompareWalkerWithLibrary(std::string_view bytes) {
  DemandNoInternalError(Walk<Message>(bytes).status());
  Message message;
  if (!message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) return;
  message.DiscardUnknownFields();
  const std::string canonical = message.SerializeAsString();
  Demand(Walk<Message>(canonical) == StatusOr<std::string>(canonical),
         "the walker reads what the library writes");
}

}  // namespace

void FuzzParser(std::string_view bytes) {
  DemandNoInternalError(LoadModelFromBytes(std::string(bytes)).status());
  if (bytes.starts_with('\x08')) return CompareWalkerWithLibrary<proto::SavedModel>(bytes);
  CompareWalkerWithLibrary<proto::GraphDef>(bytes);
}

}  // namespace thaw::impl
