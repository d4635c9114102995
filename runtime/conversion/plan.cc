#include "runtime/conversion/plan.h"

#include <algorithm>
#include <filesystem>

#include "graph/formats/load.h"
#include "runtime/conversion/names.h"
#include "runtime/conversion/plan_draft.h"

namespace thaw::impl {
namespace {

// The MetaGraph beside the checkpoint, or the SavedModel that it belongs to.
std::optional<std::string> WriterPathOf(const Checkpoint& checkpoint) {
  namespace fs = std::filesystem;
  const std::string prefix = checkpoint.path().substr(0, checkpoint.path().rfind("-????"));
  std::vector<fs::path> paths = {prefix + ".meta"};
  if (fs::path(prefix).filename() == "variables") {
    const fs::path folder = fs::absolute(prefix).parent_path().parent_path();
    paths.insert(paths.end(), {folder / "saved_model.pb", folder / "saved_model.pbtxt"});
  }
  std::error_code error;
  const auto found = std::ranges::find_if(
      paths, [&](const fs::path& path) { return fs::is_regular_file(path, error); });
  return found == paths.end() ? std::nullopt : std::optional(found->string());
}

// An empty model where there is none to be had.
StatusOr<Model> LoadWriter(const Checkpoint& checkpoint, const ConversionRules& rules,
                           ConversionPlan& plan) {
  if (!rules.source_model.empty()) return LoadModel(rules.source_model);
  const std::optional<std::string> path = WriterPathOf(checkpoint);
  if (!path) return Model();
  StatusOr<Model> model = LoadModel(*path);
  if (model.ok()) return model;
  plan.warnings.push_back(
      Cat("going on without the checkpoint's graph: ", MessageOf(model.status())));
  return Model();
}

// A checkpoint does not record how its buffers are laid out.
Status AddStoredBuffers(const ConversionRules& rules, ConversionPlan& plan) {
  for (const InventoryItem& item : plan.stored.items) {
    const auto same_name = plan.wanted.buffers.find(item.name);
    if (same_name != plan.wanted.buffers.end()) plan.stored.buffers.insert(*same_name);
  }
  for (const auto& [name, layout] : rules.buffers) {
    const auto item = std::ranges::find(plan.stored.items, name, &InventoryItem::name);
    if (item == plan.stored.items.end())
      return NotFound("a rule names '", name, "', which the checkpoint lacks");
    THAW_REQUIRE(item->shape == PartialShape{layout.size()}, "the rule for '", name, "' describes ",
                 Count(layout.size(), "element"), ", but it is ", item->Describe());
    plan.stored.buffers[name] = {layout};
  }
  return OkStatus();
}

// TensorFlow 2 matches by keys, and numbers the names of layers afresh in each process. So an
// equal key wins where all of them fit, or where the names say nothing else.
void NameAfterEqualKeys(const Renaming& renaming, ConversionPlan& plan) {
  std::map<std::string, InventoryItem*> by_key;
  std::set<std::string> stored_names;
  std::set<std::string> wanted_names;
  for (InventoryItem& item : plan.stored.items) {
    by_key[item.key] = &item;
    stored_names.insert(item.name);
  }
  bool all_fit = true;
  for (const InventoryItem& item : plan.wanted.items) {
    wanted_names.insert(item.name);
    all_fit &= by_key.contains(item.key) && by_key[item.key]->Suits(item);
  }
  const auto last_part = [](std::string_view name) { return name.substr(name.rfind('/') + 1); };
  for (const InventoryItem& item : plan.wanted.items) {
    InventoryItem* stored = by_key[item.key];
    if (stored == nullptr || renaming.Moves(stored->name) || renaming.Skips(stored->name)) continue;
    const bool is_free = !stored_names.contains(item.name) && !wanted_names.contains(stored->name);
    if (all_fit || stored->name == stored->key ||
        (is_free && stored->Suits(item) && last_part(stored->name) == last_part(item.name))) {
      stored->name = item.name;
    }
  }
}

void PlanSkips(PlanDraft& draft) {
  const std::string how = "skipped: keeps the graph's own value";
  for (const InventoryItem& item : draft.plan.wanted.items) {
    const bool is_ruled =
        draft.renaming.Skips(item.name) || (!item.slot.empty() && draft.renaming.Skips(item.owner));
    const bool is_new_seed =
        IsRandomSeed(item) &&
        std::ranges::count(draft.plan.stored.items, item.name, &InventoryItem::name) == 0;
    if (!is_ruled && !is_new_seed) continue;
    draft.plan.skipped.insert(item.key);
    draft.settled.insert(item.key);
    draft.plan.mapping.push_back(MappingLine{{item.name}, {}, how});
  }
}

std::set<std::string> KeysOfCells(const std::vector<RecurrentCell>& cells) {
  std::set<std::string> keys;
  for (const RecurrentCell& cell : cells) {
    for (const auto& [slot, storage] : cell.storages)
      keys.insert(storage.keys.begin(), storage.keys.end());
  }
  return keys;
}

// A buffer's key counts as used once one of its cells is, so the others are named by their scopes.
void ReportUnused(const std::vector<RecurrentCell>& sources, const std::vector<CellPair>& pairs,
                  PlanDraft& draft) {
  for (const InventoryItem& item : draft.plan.stored.items) {
    if (draft.used.contains(item.key) || IsTrainingState(item) || draft.renaming.Skips(item.name))
      continue;
    draft.plan.unused.push_back(item.name);
  }
  for (const RecurrentCell& cell : sources) {
    if (cell.buffer && draft.used.contains(cell.weights().keys[0]) &&
        !draft.renaming.Skips(cell.scope) &&
        std::ranges::count(pairs, &cell, &CellPair::source) == 0) {
      draft.plan.unused.push_back(cell.scope);
    }
  }
  for (const std::string& name : draft.plan.unused) {
    draft.plan.warnings.push_back(Cat("the graph has no use for the checkpoint's '", name, "'"));
  }
}

}  // namespace

Status ConversionPlan::Check() const {
  if (problems.empty()) return OkStatus();
  return InvalidArgument("the checkpoint cannot be converted for this graph:\n  ",
                         Join(problems, "\n  "));
}

StatusOr<ConversionPlan> PlanConversion(const Model& model, const Registry& registry,
                                        const Checkpoint& checkpoint,
                                        const ConversionRules& rules) {
  ConversionPlan plan;
  const Dataflow flow(model.graph);
  plan.wanted = InventoryOfModel(model, flow, registry, checkpoint);
  if (plan.wanted.items.empty())
    return FailedPrecondition("the graph has no variables to restore; it may be frozen");
  THAW_ASSIGN_OR_RETURN(const Model writer, LoadWriter(checkpoint, rules, plan));
  const Dataflow writer_flow(writer.graph);
  plan.stored = InventoryOfCheckpoint(checkpoint,
                                      InventoryOfModel(writer, writer_flow, registry, checkpoint));
  THAW_ASSIGN_OR_RETURN(const Renaming renaming, Renaming::Make(rules, plan.stored, plan.wanted));
  THAW_RETURN_IF_ERROR(AddStoredBuffers(rules, plan));
  NameAfterEqualKeys(renaming, plan);
  FindSlots(plan.stored);

  const std::vector<RecurrentCell> targets = FindCells(plan.wanted, flow);
  std::vector<RecurrentCell> sources = FindCells(plan.stored, writer_flow);
  PlanDraft draft(plan, rules, renaming);
  draft.wanted_in_cells = KeysOfCells(targets);
  draft.stored_in_cells = KeysOfCells(sources);
  std::erase_if(sources, [&](const RecurrentCell& cell) {
    const bool is_moved = renaming.Moves(cell.scope) || renaming.Moves(cell.anchor);
    const bool is_wanted = std::ranges::count(targets, cell.scope, &RecurrentCell::scope) > 0;
    return !is_moved && !is_wanted && (renaming.Skips(cell.scope) || renaming.Skips(cell.anchor));
  });
  const std::vector<CellPair> pairs = PairCells(targets, sources, renaming);
  PlanSkips(draft);
  PlanRuledVariables(draft);
  PlanCells(pairs, draft);
  PlanOtherVariables(draft);
  ReportUnused(sources, pairs, draft);

  for (InventoryItem& item : plan.stored.items) item.variable = nullptr;
  plan.stored.buffers.clear();
  return plan;
}

}  // namespace thaw::impl
