#include "runtime/conversion/plan_draft.h"

#include <algorithm>

namespace thaw::impl {

PlanDraft::PlanDraft(ConversionPlan& plan, const ConversionRules& rules, const Renaming& renaming)
    : plan(plan), rules(rules), renaming(renaming) {
  for (const InventoryItem& item : plan.wanted.items) wanted[item.key] = &item;
  for (const InventoryItem& item : plan.stored.items) stored[item.key] = &item;
}

void PlanDraft::Copy(const InventoryItem& from, const InventoryItem& to, std::string_view how) {
  settled.insert(to.key);
  used.insert(from.key);
  origins[to.name] = from.name;
  if (!from.Suits(to)) {
    plan.problems.push_back(Cat("'", to.name, "' is ", to.Describe(), " in the graph, but ",
                                from.name == to.name ? "" : Cat("'", from.name, "' is "),
                                from.Describe(), " in the checkpoint. To start it afresh: skip ",
                                to.name));
    return;
  }
  plan.copies[to.key] = from.key;
  if (from.name != to.name) plan.mapping.push_back({{to.name}, {from.name}, std::string(how)});
}

void AddOnce(std::vector<std::string>& lines, std::string line) {
  if (std::ranges::find(lines, line) == lines.end()) lines.push_back(std::move(line));
}

}  // namespace thaw::impl
