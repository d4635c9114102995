#include "runtime/save.h"

#include <cstdlib>
#include <filesystem>
#include <mutex>
#include <set>

#include "absl/cleanup/cleanup.h"
#include "core/io/checkpoint_writer.h"
#include "core/io/file.h"
#include "core/io/writable_paths.h"
#include "runtime/restore_match.h"
#include "runtime/restore_nodes.h"

namespace thaw::impl {
namespace {

namespace fs = std::filesystem;

using NodeValues = std::map<const NodeDef*, Tensor>;

// What the variables hold at one moment. One that has no value is left out.
NodeValues SnapshotOf(Session& session, const std::vector<GraphVariable>& variables) {
  const auto turn = session.TakeTurn();
  const std::unique_lock lock(session.state().state_mutex());
  NodeValues values;
  for (const GraphVariable& each : variables) {
    if (each.variable->is_initialized()) values[each.node] = each.variable->Freeze();
  }
  return values;
}

StatusOr<std::vector<SavedTensor>> BoundTensors(const SaverLayout& saver,
                                                const NodeValues& values) {
  std::vector<SavedTensor> tensors;
  std::set<std::pair<std::string_view, std::string_view>> seen;
  for (const SaverLayout::Binding& binding : saver.bindings) {
    if (!values.contains(binding.variable) || !seen.emplace(binding.key, binding.slice).second) {
      continue;
    }
    SavedTensor& saved =
        tensors.emplace_back(SavedTensor{binding.key, values.at(binding.variable)});
    if (!binding.slice.empty()) {
      THAW_ASSIGN_OR_RETURN(saved.spec, ParseSliceSpec(binding.slice));
    }
  }
  return tensors;
}

// Only a run tells what a saver makes of tables and packed weights. It writes to a folder of its
// own, so that the graph can neither reach other files nor leave half a checkpoint.
StatusOr<std::vector<SavedTensor>> TensorsFromSaver(Session& session, std::string_view prefix) {
  const fs::path parent = fs::absolute(prefix).parent_path();
  std::error_code error;
  fs::create_directories(parent, error);
  std::string folder = parent / ".thaw-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) return SystemError("write the checkpoint", prefix);
  const absl::Cleanup remover = [&] { fs::remove_all(folder, error); };
  FileAccess& writable = WritablePaths(session.state());
  writable.Allow(folder);

  const Saver& saver = *session.model().saver;
  const std::string path = folder + "/saved";
  const Status ran =
      RunWithAssets(session, {std::string(TensorName::Parse(saver.save_tensor).node)},
                    {{saver.filename_tensor, path}});
  THAW_RETURN_IF_ERROR(WithContext(ran, "while running the graph's saver"));
  std::vector<SavedTensor> tensors;
  THAW_RETURN_IF_ERROR(ReadSavedTensors(path, writable, tensors));
  return tensors;
}

// The variables that the saver leaves out, under the names of their nodes.
std::map<std::string, Tensor> UnboundTensors(const std::vector<GraphVariable>& variables,
                                             const SaverLayout& saver, const NodeValues& values) {
  std::set<const NodeDef*> bound;
  for (const SaverLayout::Binding& binding : saver.bindings) bound.insert(binding.variable);
  std::set<const Variable*> saved;
  for (const GraphVariable& each : variables) {
    if (bound.contains(each.node)) saved.insert(each.variable.get());
  }
  std::map<std::string, Tensor> tensors;
  for (const GraphVariable& each : variables) {
    if (values.contains(each.node) && saved.insert(each.variable.get()).second) {
      tensors[each.node->name] = values.at(each.node);
    }
  }
  return tensors;
}

StatusOr<std::vector<SavedTensor>> TensorsToSave(Session& session, std::string_view prefix) {
  THAW_ASSIGN_OR_RETURN(const std::vector<GraphVariable> variables, GraphVariables(session));
  const SaverLayout saver = ReadSaverLayout(session.model(), session.registry());
  const NodeValues values = SnapshotOf(session, variables);
  if (values.empty() && !saver.does_more) {
    return FailedPrecondition(variables.empty() ? "the graph has no variables to save"
                                                : "no variable has a value to save yet");
  }
  THAW_ASSIGN_OR_RETURN(std::vector<SavedTensor> tensors, saver.does_more
                                                              ? TensorsFromSaver(session, prefix)
                                                              : BoundTensors(saver, values));
  std::map<std::string, Tensor> others = UnboundTensors(variables, saver, values);
  others.merge(SavedConstants(session.model(), session.registry()));
  for (const SavedTensor& saved : tensors) others.erase(saved.key);
  for (auto& [key, value] : others) tensors.push_back({key, std::move(value)});
  return tensors;
}

}  // namespace

Status SaveCheckpoint(Session& session, std::string_view prefix,
                      const std::map<std::string, Tensor>& extra) {
  return Catching([&]() -> Status {
    THAW_ASSIGN_OR_RETURN(std::vector<SavedTensor> tensors, TensorsToSave(session, prefix));
    for (const auto& [key, value] : extra) tensors.push_back({key, value});
    THAW_RETURN_IF_ERROR(WriteSlicedCheckpoint(prefix, tensors));
    return RecordLatestCheckpoint(prefix);
  });
}

}  // namespace thaw::impl
