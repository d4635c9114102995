#include "runtime/diagnosis/finding.h"

#include <algorithm>

#include "core/text.h"

namespace thaw::impl {

std::string_view ToString(Cause cause) {
  constexpr std::string_view kNames[] = {
      "unknown_op",    "left_out",    "other_device", "dtype",          "layout",
      "absent_device", "colocation",  "bad_node",     "shape_conflict", "uninitialized",
      "training_mode", "loop_copies", "rnn_failure"};
  static_assert(std::size(kNames) == static_cast<size_t>(Cause::kRnnFailure) + 1);
  return kNames[static_cast<size_t>(cause)];
}

int Diagnosis::errors() const {
  return static_cast<int>(std::ranges::count(findings, true, &Finding::is_error));
}

void Findings::Add(const Finding& finding, const NodePlace& node) {
  const auto [entry, is_new] = groups_.try_emplace(
      Cat(finding.cause, finding.is_error, finding.summary, finding.why), Group{findings_.size()});
  Group& group = entry->second;
  if (is_new) findings_.push_back(finding);
  Finding& merged = findings_[group.index];
  if (group.members.emplace(node.function, node.name).second) merged.nodes.push_back(node);
  constexpr size_t kLongestRemedy = 200;
  if (merged.remedy.find(finding.remedy) == std::string::npos &&
      merged.remedy.size() < kLongestRemedy) {
    merged.remedy += Cat(merged.remedy.empty() ? "" : "; for other nodes, ", finding.remedy);
  }
}

bool Findings::HasError() const { return std::ranges::any_of(findings_, &Finding::is_error); }

std::vector<Finding> Findings::Sorted() const {
  std::vector<Finding> sorted;
  for (const bool is_error : {true, false}) {
    for (const Finding& finding : findings_) {
      if (finding.is_error == is_error) sorted.push_back(finding);
    }
  }
  return sorted;
}

}  // namespace thaw::impl
