#include "runtime/conversion/convert.h"

#include <cstdlib>
#include <filesystem>
#include <mutex>

#include "absl/cleanup/cleanup.h"
#include "core/io/checkpoint_writer.h"
#include "core/io/file.h"
#include "runtime/restore.h"
#include "runtime/restore_saver.h"

namespace thaw::impl {
namespace {

using TensorsByKey = std::map<std::string, Tensor>;

StatusOr<Tensor> OwnValue(Session& session, const NodeDef* node, std::string_view name) {
  THAW_REQUIRE(node != nullptr, "'", name, "' cannot be skipped, as it is not one whole variable");
  THAW_RETURN_IF_ERROR(RunInitializers(session, {.targets = {node->name}}));
  THAW_ASSIGN_OR_RETURN(const auto variables, VariablesOf(session, {node}));
  const auto turn = session.TakeTurn();
  const std::unique_lock lock(session.state().state_mutex());
  if (variables[0]->is_initialized()) return variables[0]->Freeze();
  return FailedPrecondition("'", name, "' is skipped, but has no value and no initialiser");
}

void RepackInto(const CellRepacking& cell, std::span<const Tensor> stored, TensorsByKey& tensors) {
  std::vector<Tensor> parts;
  parts.reserve(cell.to.keys.size());
  for (const std::string& key : cell.to.keys) parts.push_back(tensors[key]);
  RepackCell(cell.from, stored, cell.forget_shift, cell.to, parts);
  for (size_t i = 0; i < parts.size(); ++i) tensors[cell.to.keys[i]] = std::move(parts[i]);
}

Status AddRepacked(const ConversionPlan& plan, const Checkpoint& checkpoint,
                   TensorsByKey& tensors) {
  // By source, so that a buffer is read once for all its cells.
  std::map<std::vector<std::string>, std::vector<const CellRepacking*>> by_source;
  for (const CellRepacking& cell : plan.repackings) by_source[cell.from.keys].push_back(&cell);
  for (const auto& [keys, cells] : by_source) {
    std::vector<Tensor> stored;
    for (const std::string& key : keys) {
      THAW_ASSIGN_OR_RETURN(stored.emplace_back(), checkpoint.Read(key));
    }
    for (const CellRepacking* cell : cells) RepackInto(*cell, stored, tensors);
  }
  return OkStatus();
}

Status AddSkipped(const ConversionPlan& plan, Session& session, TensorsByKey& tensors) {
  for (const CellRepacking& cell : plan.skipped_cells) {
    const std::string& name = cell.from.keys[0];
    THAW_ASSIGN_OR_RETURN(const Tensor buffer,
                          OwnValue(session, plan.wanted.buffers.at(name).variable, name));
    THAW_REQUIRE(buffer.size() == cell.from.layout.size() && kFloats.contains(buffer.dtype()), "'",
                 name, "' should have ", cell.from.layout.size(), " floats, but is ", buffer);
    RepackInto(cell, {&buffer, 1}, tensors);
  }
  for (const InventoryItem& item : plan.wanted.items) {
    if (!plan.skipped.contains(item.key)) continue;
    THAW_ASSIGN_OR_RETURN(tensors[item.key], OwnValue(session, item.variable, item.name));
  }
  return OkStatus();
}

// A saver that has to be run reads files.
Status RestoreThroughFiles(Session& session, const TensorsByKey& tensors) {
  std::string folder = std::filesystem::temp_directory_path() / "thaw-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) return SystemError("make the folder", folder);
  const absl::Cleanup remover = [&] {
    std::error_code error;
    std::filesystem::remove_all(folder, error);
  };
  THAW_RETURN_IF_ERROR(WriteCheckpoint(folder + "/converted", tensors));
  return RestoreCheckpoint(session, folder + "/converted");
}

}  // namespace

StatusOr<TensorsByKey> ConvertTensors(const ConversionPlan& plan, const Checkpoint& checkpoint,
                                      Session& session) {
  THAW_RETURN_IF_ERROR(plan.Check());
  TensorsByKey tensors = SavedConstants(session.model(), session.registry());
  // A rule may have taken one part of a cell, so the cells come first.
  THAW_RETURN_IF_ERROR(AddRepacked(plan, checkpoint, tensors));
  for (const auto& [key, source] : plan.copies) {
    THAW_ASSIGN_OR_RETURN(tensors[key], checkpoint.Read(source));
  }
  THAW_RETURN_IF_ERROR(AddSkipped(plan, session, tensors));
  for (const InventoryItem& item : plan.wanted.items) {
    for (const std::string& key : item.other_keys) tensors[key] = tensors.at(item.key);
  }
  return tensors;
}

StatusOr<std::vector<std::string>> RestoreConverted(Session& session, std::string_view path,
                                                    const ConversionRules& rules) {
  return Catching([&]() -> StatusOr<std::vector<std::string>> {
    THAW_ASSIGN_OR_RETURN(const Checkpoint checkpoint,
                          Checkpoint::Open(path, &session.state().files()));
    THAW_ASSIGN_OR_RETURN(ConversionPlan plan,
                          PlanConversion(session.model(), session.registry(), checkpoint, rules));
    THAW_ASSIGN_OR_RETURN(const TensorsByKey tensors, ConvertTensors(plan, checkpoint, session));
    const bool needs_files = ReadSaverLayout(session.model(), session.registry()).does_more;
    THAW_RETURN_IF_ERROR(needs_files
                             ? RestoreThroughFiles(session, tensors)
                             : RestoreCheckpoint(session, Checkpoint::FromTensors(tensors)));
    return std::move(plan.warnings);
  });
}

}  // namespace thaw::impl
