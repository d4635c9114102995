#include "graph/formats/sniff.h"

#include <algorithm>

#include "core/io/file_kind.h"
#include "core/io/text_file.h"
#include "graph/formats/wire.h"
#include "proto/saved_model.pb.h"

namespace thaw::impl {
namespace {

using Message = ModelFormat::Message;

constexpr std::string_view kNoKnownFormat = "not a GraphDef, a MetaGraph or a SavedModel";

Status NotAModel(std::string_view what) {
  return InvalidArgument("not a TensorFlow model: the file is ", what);
}

std::string FirstTextField(std::string_view text) {
  text = Trim(SkipByteOrderMark(text));
  while (text.starts_with('#'))
    text = Trim(text.substr(std::min(text.find_first_of("\r\n"), text.size())));
  return std::string(text.substr(0, text.find_first_not_of("abcdefghijklmnopqrstuvwxyz_")));
}

// No two of the messages share the name of a field.
std::optional<Message> SniffText(const std::string& field) {
  if (proto::GraphDef::descriptor()->FindFieldByName(field)) return Message::kGraphDef;
  if (proto::MetaGraphDef::descriptor()->FindFieldByName(field)) return Message::kMetaGraph;
  if (proto::SavedModel::descriptor()->FindFieldByName(field)) return Message::kSavedModel;
  return std::nullopt;
}

std::optional<WireField> FindWireField(std::string_view message, uint64_t number) {
  for (ByteReader reader(message); !reader.at_end();) {
    const std::optional<WireField> field = ReadWireField(reader);
    if (!field) break;
    if (field->number == number && field->has_payload) return field;
  }
  return std::nullopt;
}

// Only a node has a plain name in field 2, where a MetaGraph's information has a list of ops.
bool IsNode(std::string_view message) {
  const std::optional<WireField> op = FindWireField(message, proto::NodeDef::kOpFieldNumber);
  return op && !op->payload.empty() && op->payload[0] > ' ' && LooksLikeText(op->payload);
}

bool FirstFieldIsNode(std::string_view message) {
  const std::optional<WireField> field = FindWireField(message, 1);
  return field && IsNode(field->payload);
}

std::optional<Message> SniffBinary(std::string_view bytes) {
  constexpr std::string_view kSchemaVersionOne = "\x08\x01";
  if (bytes.starts_with(kSchemaVersionOne)) return Message::kSavedModel;
  // Field 2 is the graph of a MetaGraph, and a MetaGraph of a SavedModel that has no version.
  if (const std::optional<WireField> second = FindWireField(bytes, 2)) {
    if (FirstFieldIsNode(second->payload)) return Message::kMetaGraph;
    const std::optional<WireField> graph = FindWireField(second->payload, 2);
    if (graph && FirstFieldIsNode(graph->payload)) return Message::kSavedModel;
  }
  // It has no nodes, or ends early. Parsing finds out which.
  if (bytes[0] == '\x0a' || bytes[0] == '\x12' || bytes[0] == '\x22') return Message::kGraphDef;
  return std::nullopt;
}

}  // namespace

std::string ToString(ModelFormat format) {
  constexpr std::string_view kNames[] = {"GraphDef", "MetaGraph", "SavedModel"};
  return Cat(kNames[static_cast<int>(format.message)], format.is_text ? " (text)" : "");
}

StatusOr<ModelFormat> SniffModelFormat(std::string_view bytes) {
  std::string decoded;
  if (IsWideText(bytes)) {
    THAW_ASSIGN_OR_RETURN(decoded, DecodeTextFile(bytes));
    bytes = decoded;
    if (!LooksLikeText(bytes)) return NotAModel(kNoKnownFormat);
  }
  // First, as weights or names may by chance look like the mark of another format.
  if (decoded.empty() && FirstFieldIsNode(bytes)) return ModelFormat{Message::kGraphDef};
  if (const auto description = DescribeFile(bytes, WantedFile::kModel))
    return NotAModel(*description);
  const bool is_text = LooksLikeText(bytes);
  if (const auto message = is_text ? std::nullopt : SniffBinary(bytes))
    return ModelFormat{*message};
  // Also with a stray control character, as the parser can say where that is.
  const std::string field = FirstTextField(bytes);
  if (const auto message = SniffText(field)) return ModelFormat{*message, true};
  if (!is_text) return NotAModel(kNoKnownFormat);
  if (field == "model_checkpoint_path") return NotAModel(kCheckpointFile);
  return NotAModel("text that does not start like a graph");
}

}  // namespace thaw::impl
