// The part of a plan that concerns LSTM and GRU cells.
#include <algorithm>

#include "runtime/conversion/plan_draft.h"

namespace thaw::impl {
namespace {

// Nothing where only the graph could tell, and it does not.
std::optional<double> KnownForgetBias(const RecurrentCell& cell, std::optional<double> given) {
  if (given) return given;
  if (cell.facts) return cell.facts->forget_bias;
  const bool may_add_one = cell.weights().packing == &JoinedLstmPacking() &&
                           cell.scope.find("cudnn_compatible") == std::string::npos;
  return may_add_one ? std::nullopt : std::optional(0.0);
}

// What to add to the stored bias of the forget gate, so that the cell computes what it did.
double ForgetShift(const RecurrentCell& source, const RecurrentCell& target, PlanDraft& draft) {
  constexpr double kTensorFlowDefault = 1;
  const auto settle = [&](const RecurrentCell& cell, const RecurrentCell& other, bool is_source) {
    const auto& [given, others] =
        is_source ? std::pair(draft.rules.source_forget_bias, draft.rules.target_forget_bias)
                  : std::pair(draft.rules.target_forget_bias, draft.rules.source_forget_bias);
    const std::string subject =
        Cat("forget_bias of the ", is_source ? "checkpoint's '" : "graph's '", cell.scope, "'");
    if (const std::optional<double> known = KnownForgetBias(cell, given)) {
      const char* reason = given        ? "as given"
                           : cell.facts ? "read from its graph"
                                        : "as for every such cell";
      AddOnce(draft.plan.notes, Cat(subject, " is ", *known, ", ", reason));
      return *known;
    }
    const bool are_one_class = !KnownForgetBias({other.scope, other.dtype, other.storages}, {});
    const double assumed = are_one_class
                               ? KnownForgetBias(other, others).value_or(kTensorFlowDefault)
                               : kTensorFlowDefault;
    const bool is_in_place = are_one_class && source.scope == target.scope;
    AddOnce(is_in_place ? draft.plan.notes : draft.plan.warnings,
            Cat("assumed that ", subject, " is ", assumed,
                are_one_class ? ", the same on both sides" : ", TensorFlow's default",
                ", as no graph shows it. To set it: forget_bias ", is_source ? "source" : "target",
                " NUMBER"));
    return assumed;
  };
  const double before = settle(source, target, true);
  return before - settle(target, source, false);
}

void WarnOfOtherFunction(const RecurrentCell& source, const RecurrentCell& target,
                         ConversionPlan& plan) {
  if (source.facts && target.facts && source.facts->cell_clip != target.facts->cell_clip) {
    plan.warnings.push_back(Cat("'", target.scope, "' has cell_clip ", target.facts->cell_clip,
                                " and the checkpoint's had ", source.facts->cell_clip,
                                " (0 for none), which no weights can make up for"));
  }
  for (const RecurrentCell* cell : {&source, &target}) {
    if (!cell->is_unconfirmed || source.weights().packing == target.weights().packing) continue;
    AddOnce(plan.warnings,
            Cat("assumed that '", cell->scope, "' is a standard ", cell->weights().packing->name,
                ", as thaw does not find three sigmoids and a tanh in its graph"));
  }
}

std::optional<std::string> WhyNotConvertible(const RecurrentCell& source,
                                             const RecurrentCell& target) {
  if (source.kind() == target.kind() && source.size() == target.size() &&
      source.dtype == target.dtype) {
    return std::nullopt;
  }
  const std::string pair =
      Cat("'", target.scope, "' (", target.Describe(), ") cannot take the checkpoint's '",
          source.scope, "' (", source.Describe(), ")");
  if (source.kind() == target.kind() || source.kind() == CellKind::kLstm ||
      target.kind() == CellKind::kLstm) {
    return pair;
  }
  const bool is_before = source.kind() == CellKind::kGruResetBefore;
  return Cat(pair, ": that applies its reset gate ", is_before ? "before" : "after",
             " the recurrent matrix and this one ", is_before ? "after" : "before",
             " it, so no weights make them the same function");
}

std::vector<std::string> NamesOfKeys(const std::vector<std::string>& keys,
                                     const std::map<std::string, const InventoryItem*>& items) {
  std::vector<std::string> names;
  names.reserve(keys.size());
  for (const std::string& key : keys) names.push_back(items.at(key)->name);
  return names;
}

bool IsBufferStorage(const CellStorage& storage) { return storage.packing->parts == nullptr; }

class CellPlanner {
 public:
  // All the cells of a buffer write to one key, which the first of them settles.
  explicit CellPlanner(PlanDraft& draft) : draft_(draft), settled_before_(draft.settled) {}

  void Add(const CellPair& pair) {
    const RecurrentCell& target = *pair.target;
    if (target.buffer && draft_.renaming.Skips(target.anchor)) return Skip(target);
    if (!IsOpen(target.weights())) return;
    if (pair.source == nullptr) return unpaired_.push_back(&pair);
    const RecurrentCell& source = *pair.source;
    if (const auto reason = WhyNotConvertible(source, target)) {
      for (const auto& [slot, storage] : source.storages) MarkUsed(storage);
      return Refuse(target, *reason);
    }
    if (pair.is_assumed) {
      draft_.plan.warnings.push_back(Cat("assumed that '", target.scope, "' is the checkpoint's '",
                                         source.scope, "', as no other cell fits as well"));
    }
    WarnOfOtherFunction(source, target, draft_.plan);
    const double shift = source.kind() == CellKind::kLstm ? ForgetShift(source, target, draft_) : 0;
    for (const auto& [slot, to] : target.storages) {
      if (!IsOpen(to)) continue;
      if (!source.storages.contains(slot)) {
        if (IsBufferStorage(to)) incomplete_.insert(to.keys[0]);
        continue;
      }
      // A moving average is a copy of the weights. An optimiser's slots hold gradients.
      const bool is_weight = slot.empty() || slot == "ExponentialMovingAverage";
      Move({SourceFor(source, slot, to), to, is_weight ? shift : 0});
    }
  }

  void Finish() {
    for (const CellPair* pair : unpaired_) ReportUnpaired(*pair);
    for (const std::string& key : incomplete_) {
      if (draft_.settled.contains(key)) {
        draft_.plan.problems.push_back(
            Cat("the checkpoint has '", key, "' for only some of its cells"));
      }
    }
  }

 private:
  bool IsOpen(const CellStorage& storage) const {
    return std::ranges::any_of(storage.keys,
                               [&](const auto& key) { return !settled_before_.contains(key); });
  }

  void MarkUsed(const CellStorage& storage) {
    draft_.used.insert(storage.keys.begin(), storage.keys.end());
  }

  // Of several copies, the one that needs no repacking.
  const CellStorage& SourceFor(const RecurrentCell& source, const std::string& slot,
                               const CellStorage& to) {
    auto [at, end] = source.storages.equal_range(slot);
    const CellStorage* best = &at->second;
    for (; at != end; ++at) {
      MarkUsed(at->second);
      if (at->second.packing == to.packing) best = &at->second;
    }
    return *best;
  }

  void Move(const CellRepacking& move) {
    const auto& [from, to, shift] = move;
    const bool is_verbatim = from.packing == to.packing && from.order == to.order && shift == 0;
    for (size_t i = 0; i < to.keys.size(); ++i) {
      const InventoryItem& item = *draft_.wanted.at(to.keys[i]);
      if (settled_before_.contains(item.key)) continue;
      if (is_verbatim && !IsBufferStorage(to)) {
        draft_.Copy(*draft_.stored.at(from.keys[i]), item, "renamed");
      } else {
        draft_.settled.insert(item.key);
        draft_.origins[item.name].clear();
      }
    }
    if (is_verbatim && !IsBufferStorage(to)) return;
    draft_.plan.repackings.push_back(move);
    if (is_verbatim && from.keys == to.keys && from.layout == to.layout && from.index == to.index)
      return;
    const auto form = [](const CellStorage& storage) {
      return Cat(
          storage.packing->name, IsBufferStorage(storage) ? Cat(" cell ", storage.index) : "",
          storage.order == storage.packing->order ? "" : Cat(" with the gates ", storage.order));
    };
    draft_.plan.mapping.push_back(
        {NamesOfKeys(to.keys, draft_.wanted), NamesOfKeys(from.keys, draft_.stored),
         Cat(form(from), " to ", form(to),
             shift == 0 ? "" : Cat(", ", shift, " added to the forget gate's bias"))});
  }

  void Skip(const RecurrentCell& target) {
    for (const auto& [slot, storage] : target.storages) {
      if (IsBufferStorage(storage)) continue;
      draft_.plan.skipped_cells.push_back({*target.buffer, storage});
      for (const std::string& key : storage.keys) {
        draft_.plan.skipped.erase(key);
        draft_.settled.insert(key);
      }
    }
  }

  void Refuse(const RecurrentCell& target, std::string problem) {
    for (const auto& [slot, storage] : target.storages) {
      draft_.settled.insert(storage.keys.begin(), storage.keys.end());
    }
    draft_.plan.problems.push_back(std::move(problem));
  }

  void ReportUnpaired(const CellPair& pair) {
    const RecurrentCell& target = *pair.target;
    if (pair.candidates.empty()) {
      // Its tensors may yet be found by name, unless they share a buffer with those of a pair.
      if (!target.buffer || draft_.IsOpen(*draft_.wanted.at(target.weights().keys[0]))) return;
      return Refuse(target, Cat("the checkpoint has no cell for '", target.scope, "' (",
                                target.Describe(), ")"));
    }
    std::vector<std::string> scopes;
    scopes.reserve(pair.candidates.size());
    for (const RecurrentCell* cell : pair.candidates) scopes.push_back(cell->scope);
    Refuse(target, Cat("it is ambiguous whether '", target.scope, "' is the checkpoint's '",
                       Join(scopes, "' or '"), "'. Say so with a rule such as: rename ", scopes[0],
                       " ", target.scope));
  }

  PlanDraft& draft_;
  const std::set<std::string> settled_before_;
  std::vector<const CellPair*> unpaired_;
  std::set<std::string> incomplete_;
};

}  // namespace

void PlanCells(const std::vector<CellPair>& pairs, PlanDraft& draft) {
  CellPlanner planner(draft);
  for (const CellPair& pair : pairs) planner.Add(pair);
  planner.Finish();
}

}  // namespace thaw::impl
