// The part of a plan that copies tensors as they are.
#include <algorithm>

#include "runtime/conversion/names.h"
#include "runtime/conversion/plan_draft.h"

namespace thaw::impl {
namespace {

struct NamedItem {
  const InventoryItem* item;
  std::string name;
  PlainName plain;
  bool is_training_state = IsTrainingState(*item);
};

// The stored tensors under the names that rules gave them, or under those that they kept.
std::multimap<std::string, const InventoryItem*> OfferedItems(const PlanDraft& draft,
                                                              bool by_rule) {
  std::multimap<std::string, const InventoryItem*> offers;
  for (const InventoryItem& item : draft.plan.stored.items) {
    for (const OfferedName& offer : draft.renaming.NamesFor(item.name)) {
      if (offer.is_by_rule == by_rule && (by_rule || !draft.renaming.Skips(item.name)))
        offers.emplace(offer.name, &item);
    }
  }
  return offers;
}

// Between two cells, equal names and shapes may hide another order of the gates.
bool MayCopy(const PlanDraft& draft, const InventoryItem& from, const InventoryItem& to) {
  return !draft.stored_in_cells.contains(from.key) || !draft.wanted_in_cells.contains(to.key);
}

void CopyByName(
    PlanDraft& draft, bool by_rule,
    absl::FunctionRef<bool(const InventoryItem& from, const InventoryItem& to)> accepts) {
  const auto offers = OfferedItems(draft, by_rule);
  for (const InventoryItem& item : draft.plan.wanted.items) {
    const auto [first, end] = offers.equal_range(item.name);
    if (!draft.IsOpen(item) || first == end || !accepts(*first->second, item)) continue;
    if (std::next(first) == end) {
      draft.Copy(*first->second, item, "by a rule");
      continue;
    }
    draft.settled.insert(item.key);
    draft.plan.problems.push_back(Cat("both '", first->second->key, "' and '",
                                      std::next(first)->second->key, "' would become '", item.name,
                                      "'"));
  }
}

// Pairs the weights whose scopes or spellings changed.
class LikenessMatcher {
 public:
  explicit LikenessMatcher(PlanDraft& draft) : draft_(draft) {
    for (const InventoryItem& item : draft.plan.wanted.items) {
      if (draft.IsOpen(item) && item.slot.empty() && !draft.wanted_in_cells.contains(item.key)) {
        targets_.push_back({&item, item.name, PlainName::OfVariable(item.name)});
      }
    }
    for (const InventoryItem& item : draft.plan.stored.items) {
      if (draft.used.contains(item.key) || !item.slot.empty() ||
          draft.stored_in_cells.contains(item.key))
        continue;
      for (const OfferedName& offer : draft.renaming.NamesFor(item.name)) {
        if (!offer.is_by_rule && draft.renaming.Skips(item.name)) continue;
        sources_.push_back({&item, offer.name, PlainName::OfVariable(offer.name)});
      }
    }
  }

  void Run() {
    const std::vector<Pairing> pairings =
        PairByScore(targets_.size(), sources_.size(), [&](int target, int source) {
          const bool fits =
              targets_[target].item->Suits(*sources_[source].item) &&
              targets_[target].is_training_state == sources_[source].is_training_state;
          return fits ? Likeness(targets_[target].plain, sources_[source].plain, 2) : 0;
        });
    for (size_t i = 0; i < targets_.size(); ++i) {
      if (pairings[i].is_paired) Pair(targets_[i], sources_[pairings[i].best[0]]);
    }
    for (size_t i = 0; i < targets_.size(); ++i) {
      if (!pairings[i].is_paired && !pairings[i].best.empty())
        FollowLayer(targets_[i], pairings[i].best);
    }
  }

 private:
  void Pair(const NamedItem& target, const NamedItem& source) {
    const bool is_respelled = target.plain.words == source.plain.words;
    draft_.Copy(*source.item, *target.item, is_respelled ? "old or new spelling" : "changed scope");
    layers_.emplace(ScopeOf(target.name), ScopeOf(source.name));
    if (OnlyAddsScopes(target.plain, source.plain)) return;
    std::string_view ours = target.name;
    std::string_view theirs = source.name;
    do {
      ours = ScopeOf(ours);
      theirs = ScopeOf(theirs);
    } while (!ours.empty() &&
             ours.substr(ours.rfind('/') + 1) == theirs.substr(theirs.rfind('/') + 1));
    AddOnce(draft_.plan.warnings,
            Cat("assumed that the scope '", ours, "' is the checkpoint's '", theirs, "'"));
  }

  // Where its kernel's shape told two layers apart, a bias goes the same way.
  void FollowLayer(const NamedItem& target, const std::vector<int>& candidates) {
    std::vector<const NamedItem*> in_layer;
    std::vector<std::string> names;
    for (const int candidate : candidates) {
      const NamedItem& source = sources_[candidate];
      if (draft_.used.contains(source.item->key)) continue;
      if (layers_.contains({ScopeOf(target.name), ScopeOf(source.name)}))
        in_layer.push_back(&source);
      names.push_back(source.item->name);
    }
    if (in_layer.size() == 1) return Pair(target, *in_layer[0]);
    if (names.empty()) return;
    constexpr size_t kMostNames = 4;
    const bool has_more = names.size() > kMostNames;
    names.resize(std::min(names.size(), kMostNames));
    draft_.settled.insert(target.item->key);
    draft_.plan.problems.push_back(
        Cat("it is ambiguous whether '", target.name, "' is the checkpoint's '",
            Join(names, "' or '"), has_more ? "' or another" : "'",
            ". Say so with a rule such as: rename ", names[0], " ", target.name));
  }

  PlanDraft& draft_;
  std::vector<NamedItem> targets_;
  std::vector<NamedItem> sources_;
  std::set<std::pair<std::string_view, std::string_view>> layers_;
};

void CopySlotsOfOwners(PlanDraft& draft) {
  std::map<std::pair<std::string_view, std::string_view>, const InventoryItem*> slots;
  for (const InventoryItem& item : draft.plan.stored.items) {
    if (!item.slot.empty()) slots[{item.owner, item.slot}] = &item;
  }
  for (const InventoryItem& item : draft.plan.wanted.items) {
    const auto origin = draft.origins.find(item.owner);
    if (!draft.IsOpen(item) || item.slot.empty() || origin == draft.origins.end()) continue;
    const auto slot = slots.find({origin->second, item.slot});
    if (slot != slots.end()) draft.Copy(*slot->second, item, "follows its weight");
  }
}

std::string AdviceForMissing(const InventoryItem& item, const PlanDraft& draft) {
  if (!item.slot.empty()) return Cat("To start all such slots afresh: skip */", item.slot);
  const PlainName name = PlainName::OfVariable(item.name);
  const InventoryItem* same_shape = nullptr;
  for (const InventoryItem& other : draft.plan.stored.items) {
    if (draft.used.contains(other.key) || !other.slot.empty()) continue;
    if (draft.wanted_in_cells.contains(item.key) && other.name.ends_with("opaque_kernel") &&
        !draft.stored_in_cells.contains(other.key)) {
      return Cat("If '", other.name, "' holds it, give that buffer's graph or its layout: cudnn ",
                 other.name, " lstm|gru inputs=N units=N layers=N directions=N");
    }
    if (!item.Suits(other) && Likeness(name, PlainName::OfVariable(other.name), 2) > 0) {
      return Cat("'", other.name, "' has a like name, but is ", other.Describe());
    }
    if (same_shape == nullptr && item.Suits(other)) same_shape = &other;
  }
  if (same_shape == nullptr) return Cat("To start it afresh: skip ", item.name);
  return Cat("A shape alone is no match; if it is the same weight: rename ", same_shape->name, " ",
             item.name);
}

void ReportMissing(PlanDraft& draft) {
  constexpr size_t kMostAdvice = 50;  // Each compares with every stored name.
  for (const InventoryItem& item : draft.plan.wanted.items) {
    if (!draft.IsOpen(item)) continue;
    const bool advises = draft.plan.problems.size() < kMostAdvice;
    draft.plan.problems.push_back(Cat("'", item.name, "' (", item.Describe(), ") is missing.",
                                      advises ? " " + AdviceForMissing(item, draft) : ""));
  }
}

}  // namespace

void PlanRuledVariables(PlanDraft& draft) {
  CopyByName(draft, true, [&](const InventoryItem& from, const InventoryItem& to) {
    return MayCopy(draft, from, to);
  });
}

void PlanOtherVariables(PlanDraft& draft) {
  CopyByName(draft, false, [&](const InventoryItem& from, const InventoryItem& to) {
    return to.slot.empty() && (MayCopy(draft, from, to) || !from.Suits(to));
  });
  LikenessMatcher(draft).Run();
  CopyByName(draft, false, [&](const InventoryItem& from, const InventoryItem& to) {
    const auto origin = draft.origins.find(to.owner);
    return MayCopy(draft, from, to) &&
           (origin == draft.origins.end() || origin->second == to.owner);
  });
  CopySlotsOfOwners(draft);
  ReportMissing(draft);
}

}  // namespace thaw::impl
