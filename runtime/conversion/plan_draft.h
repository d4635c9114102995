// A plan while it is made, and the steps that fill it in.
#ifndef THAW_RUNTIME_CONVERSION_PLAN_DRAFT_H_
#define THAW_RUNTIME_CONVERSION_PLAN_DRAFT_H_

#include <map>
#include <set>
#include <string>
#include <vector>

#include "runtime/conversion/cell_pairs.h"
#include "runtime/conversion/plan.h"

namespace thaw::impl {

struct PlanDraft {
  PlanDraft(ConversionPlan& plan, const ConversionRules& rules, const Renaming& renaming);

  bool IsOpen(const InventoryItem& item) const { return !settled.contains(item.key); }
  // Or records a problem, where the shape or the dtype differs.
  void Copy(const InventoryItem& from, const InventoryItem& to, std::string_view how);

  ConversionPlan& plan;
  const ConversionRules& rules;
  const Renaming& renaming;
  // By key.
  std::map<std::string, const InventoryItem*> wanted;
  std::map<std::string, const InventoryItem*> stored;
  std::set<std::string> wanted_in_cells;
  std::set<std::string> stored_in_cells;
  std::set<std::string> settled;  // Wanted keys that have a value or a problem.
  std::set<std::string> used;     // Stored keys.
  // For the name of a wanted weight, that of the stored one. Empty where it was repacked.
  std::map<std::string, std::string> origins;
};

// In this order. Each takes only what those before it left open.
void PlanRuledVariables(PlanDraft& draft);
void PlanCells(const std::vector<CellPair>& pairs, PlanDraft& draft);
void PlanOtherVariables(PlanDraft& draft);

// Adds a line to the notes, warnings or problems, unless it is there.
void AddOnce(std::vector<std::string>& lines, std::string line);

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_CONVERSION_PLAN_DRAFT_H_
