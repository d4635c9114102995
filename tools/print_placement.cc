#include "tools/print_placement.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "tools/terminal.h"

namespace thaw::impl {

void PrintPlacement(const PlacedNodes& nodes) {
  struct Kind {
    const PlacedNodes::value_type* example;
    int count = 0;
  };
  std::vector<Kind> kinds;
  for (const auto& node : nodes) {
    auto kind = std::ranges::find_if(kinds, [&](const Kind& known) {
      const PlacedNode& example = known.example->second;
      return example.device == node.second.device && example.rule == node.second.rule;
    });
    if (kind == kinds.end()) kind = kinds.insert(kind, {&node});
    ++kind->count;
  }
  std::ranges::stable_sort(kinds, std::greater(), &Kind::count);
  std::vector<std::vector<std::string>> rows = {{"device", "nodes", "such as", "because"}};
  for (const auto& [example, count] : kinds) {
    const auto& [name, placed] = *example;
    rows.push_back({placed.device, std::to_string(count), name, placed.reason});
  }
  PrintTable(rows);
}

}  // namespace thaw::impl
