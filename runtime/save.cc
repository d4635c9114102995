#include "runtime/save.h"

#include <mutex>
#include <set>

#include "core/io/checkpoint.h"
#include "core/io/checkpoint_writer.h"
#include "runtime/restore_match.h"

namespace thaw::impl {
namespace {

// What the variables hold at one moment. One that has no value is left out.
std::map<const NodeDef*, Tensor> SnapshotOf(Session& session,
                                            const std::vector<GraphVariable>& variables) {
  const std::unique_lock lock(session.state().state_mutex());
  std::map<const NodeDef*, Tensor> values;
  for (const GraphVariable& each : variables) {
    if (each.variable->is_initialized()) values[each.node] = each.variable->Freeze();
  }
  return values;
}

StatusOr<std::vector<SavedTensor>> TensorsToSave(Session& session) {
  THAW_ASSIGN_OR_RETURN(const std::vector<GraphVariable> variables, GraphVariables(session));
  const SaverLayout saver = ReadSaverLayout(session.model(), session.registry());
  const std::map<const NodeDef*, Tensor> values = SnapshotOf(session, variables);
  std::vector<SavedTensor> tensors;
  std::set<std::string> keys;
  std::set<const NodeDef*> bound;
  for (const SaverLayout::Binding& binding : saver.bindings) {
    if (!values.contains(binding.variable)) continue;
    SavedTensor& saved = tensors.emplace_back(binding.key, values.at(binding.variable));
    if (!binding.slice.empty()) {
      THAW_ASSIGN_OR_RETURN(saved.spec, ParseSliceSpec(binding.slice));
    }
    keys.insert(binding.key);
    bound.insert(binding.variable);
  }
  std::set<const Variable*> saved;
  for (const GraphVariable& each : variables) {
    if (bound.contains(each.node)) saved.insert(each.variable.get());
  }
  for (const GraphVariable& each : variables) {
    if (values.contains(each.node) && !keys.contains(each.node->name) &&
        saved.insert(each.variable.get()).second) {
      tensors.push_back({each.node->name, values.at(each.node)});
    }
  }
  return tensors;
}

}  // namespace

Status SaveCheckpoint(Session& session, std::string_view prefix,
                      const std::map<std::string, Tensor>& extra) {
  return Catching([&]() -> Status {
    THAW_ASSIGN_OR_RETURN(std::vector<SavedTensor> tensors, TensorsToSave(session));
    if (tensors.empty()) return FailedPrecondition("no variable has a value to save");
    for (const auto& [key, value] : extra) tensors.push_back({key, value});
    THAW_RETURN_IF_ERROR(WriteSlicedCheckpoint(prefix, tensors));
    return RecordLatestCheckpoint(prefix);
  });
}

}  // namespace thaw::impl
