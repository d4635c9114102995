#include "runtime/liveness.h"

#include <algorithm>

#include "graph/guard.h"

namespace thaw::impl {

void Liveness::AddUse(int32_t slot, int instruction, int operand, const Guard& guard) {
  std::vector<Use>& uses = uses_[slot];
  if (!uses.empty() && uses.back().instruction == instruction) {
    uses.back().operand = kNoOperand;  // It reads the slot twice, so it cannot take it.
  } else {
    uses.push_back({instruction, operand, &guard});
  }
}

// Each arm of a branch has its own last use. That is what lets a loop append to a list in
// place, though the loop's exit reads the same slot.
void Liveness::Apply(std::vector<Instruction>& instructions) const {
  // The search is quadratic. In a further arm the value merely lives longer.
  constexpr int64_t kMostArms = 32;
  for (const auto& [slot, uses] : uses_) {
    for (auto use = uses.end() - std::min(std::ssize(uses), kMostArms); use != uses.end(); ++use) {
      const auto never_follows = [&](const Use& later) {
        return AreExclusive(*use->guard, *later.guard);
      };
      if (!std::all_of(use + 1, uses.end(), never_follows)) continue;
      Instruction& instruction = instructions[use->instruction];
      if (use->operand != kNoOperand) instruction.inputs[use->operand].is_last_use = true;
      instruction.releases.push_back(slot);
    }
  }
}

}  // namespace thaw::impl
