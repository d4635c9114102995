#include "graph/formats/load.h"

#include <algorithm>
#include <filesystem>

#include "absl/strings/numbers.h"
#include "core/io/arena.h"
#include "core/io/checkpoint_path.h"
#include "core/io/file_kind.h"
#include "core/io/text_proto.h"
#include "core/memory_guard.h"
#include "graph/formats/graph_def.h"
#include "graph/formats/meta_graph.h"
#include "graph/formats/sniff.h"

namespace thaw::impl {
namespace {

namespace fs = std::filesystem;
using Tags = std::optional<std::vector<std::string>>;

constexpr std::string_view kKerasModel =
    "a Keras model: export a SavedModel with `model.export(folder)`";

bool IsPresent(const fs::path& path) {
  std::error_code error;
  return fs::exists(path, error);
}

std::optional<fs::path> SavedModelFile(const fs::path& folder) {
  for (const char* name : {"saved_model.pb", "saved_model.pbtxt"}) {
    if (std::error_code error; fs::is_regular_file(folder / name, error)) return folder / name;
  }
  return std::nullopt;
}

// TensorFlow Serving and Estimators keep each version in a folder named by a number.
StatusOr<fs::path> FindSavedModel(const fs::path& folder) {
  if (const auto file = SavedModelFile(folder)) return *file;
  std::map<uint64_t, fs::path> versions;
  std::vector<std::string> others;
  std::string_view contents;
  std::error_code error;
  for (const fs::directory_entry& item : fs::directory_iterator(folder, error)) {
    const fs::path& entry = item.path();
    const std::optional<fs::path> file = SavedModelFile(entry);
    uint64_t version = 0;
    if (file && absl::SimpleAtoi(entry.filename().string(), &version)) versions[version] = *file;
    const fs::path extension = entry.extension();
    if (extension == ".index") contents = kCheckpointFile;
    if (extension == ".h5" || extension == ".keras") contents = kKerasModel;
    if (file || extension == ".pb" || extension == ".pbtxt" || extension == ".meta") {
      others.push_back(Cat("'", entry.string(), "'"));
    }
  }
  if (!versions.empty()) return versions.rbegin()->second;
  if (error) return PermissionDenied("cannot list '", folder.string(), "': ", error.message());
  std::ranges::sort(others);
  others.resize(std::min<size_t>(others.size(), 3));
  return NotFound("the folder '", folder.string(), "' has no saved_model.pb",
                  contents.empty() ? "" : Cat(". It has ", contents),
                  others.empty() ? "" : Cat(". Did you mean ", Join(others, " or "), "?"));
}

StatusOr<fs::path> FindModelFile(const fs::path& path) {
  std::error_code error;
  if (fs::is_directory(path, error)) return FindSavedModel(path);
  if (!IsPresent(path) && IsPresent(path.string() + ".index")) {
    return InvalidArgument(path.string(), ": not a TensorFlow model: this names ", kCheckpointFile);
  }
  if (IsDataShardName(path.string())) {
    return InvalidArgument(path.string(), ": not a TensorFlow model: the file is ",
                           kCheckpointFile);
  }
  return path;
}

// Parses the file as a `Message`, and returns what `import(message, reader)` makes of it.
template <typename Message, typename Import>
StatusOr<Model> ParseAndImport(const FileBytes& file, bool is_text, const Import& import) {
  google::protobuf::Arena arena(GuardedArenaOptions());
  Message& message = *static_cast<Message*>(Message::default_instance().New(&arena));
  LargeContents contents;
  THAW_RETURN_IF_ERROR(is_text ? ParseTextProto(file.view(), message)
                               : ParseBinaryProto(file.view(), message, contents));
  AttrReader reader(file, contents);
  return import(message, reader);
}

StatusOr<Model> ImportLoneGraph(const proto::GraphDef& message, AttrReader& reader) {
  Model model;
  THAW_ASSIGN_OR_RETURN(model.graph, ImportGraphDef(message, reader));
  // Only a MetaGraph records its saver, but nearly every saver has these names.
  const auto has_node = [&](std::string_view name) {
    return std::ranges::count(model.graph.nodes, name, &NodeDef::name) > 0;
  };
  if (has_node("save/Const") && has_node("save/restore_all")) {
    model.saver = {"save/Const:0", "save/restore_all", "save/control_dependency:0"};
  }
  return model;
}

StatusOr<Model> ImportAs(ModelFormat format, const FileBytes& file, const Tags& tags) {
  if (format.message == ModelFormat::Message::kGraphDef) {
    return ParseAndImport<proto::GraphDef>(file, format.is_text, ImportLoneGraph);
  }
  if (format.message == ModelFormat::Message::kMetaGraph) {
    return ParseAndImport<proto::MetaGraphDef>(file, format.is_text, ImportMetaGraph);
  }
  return ParseAndImport<proto::SavedModel>(
      file, format.is_text, [&](const proto::SavedModel& message, AttrReader& reader) {
        return ImportSavedModel(message, tags, reader);
      });
}

// `path` is empty for a model from memory, which then has no files to start from.
StatusOr<Model> ImportModel(const FileBytes& file, const fs::path& path, const Tags& tags) {
  THAW_ASSIGN_OR_RETURN(const ModelFormat format, SniffModelFormat(file.view()));
  THAW_ASSIGN_OR_RETURN(Model model, ImportAs(format, file, tags));
  THAW_REQUIRE(!model.graph.nodes.empty(), "the file holds no nodes");
  model.format = ToString(format);
  const fs::path folder = path.parent_path();
  model.folder = folder;
  model.file = path;
  if (format.message == ModelFormat::Message::kSavedModel && !folder.empty()) {
    if (model.saver) model.checkpoint = folder / "variables" / "variables";
    for (Asset& asset : model.assets) asset.path = folder / asset.path;
  }
  return model;
}

}  // namespace

StatusOr<Model> LoadModel(std::string_view path, const Tags& tags) {
  return Catching([&]() -> StatusOr<Model> {
    THAW_RETURN_IF_ERROR(ApplyLimitSettings());
    THAW_ASSIGN_OR_RETURN(const fs::path file_path, FindModelFile(path));
    return ParseFile(file_path.string(), [&](const FileBytes& file) {
      return ImportModel(file, fs::absolute(file_path), tags);
    });
  });
}

StatusOr<Model> LoadModelFromBytes(std::string bytes, const Tags& tags) {
  THAW_RETURN_IF_ERROR(ApplyLimitSettings());
  return Catching([&] { return ImportModel(FileBytes::FromMemory(std::move(bytes)), {}, tags); });
}

}  // namespace thaw::impl
