#include "runtime/monitoring/loop_counter.h"

#include <algorithm>
#include <map>

namespace thaw::impl {

std::string IterationsText(const std::vector<Iteration>& iterations) {
  std::vector<std::string> parts;
  parts.reserve(iterations.size());
  for (const auto& [loop, index] : iterations)
    parts.push_back(Cat("iteration ", index, " of loop '", loop, "'"));
  return parts.empty() ? "" : Cat(Join(parts, ", "), " (counting from 0)");
}

LoopCounter::LoopCounter(const Plan& plan) {
  std::map<int32_t, std::string> loop_of_flag;
  for (const Instruction& instruction : plan.instructions) {
    if (instruction.opcode == Opcode::kRepeat)
      loop_of_flag[instruction.flag] = instruction.step->loop;
    if (instruction.opcode != Opcode::kLoopEnd) continue;
    loops_.push_back(
        {&plan.instructions[instruction.jump], &instruction, {loop_of_flag[instruction.flag]}});
  }
}

void LoopCounter::EndIteration(const Instruction& end, bool repeats) {
  int64_t& index = std::ranges::lower_bound(loops_, &end, {}, &Span::end)->current.index;
  index = repeats ? index + 1 : 0;
}

std::vector<Iteration> LoopCounter::Around(const Instruction& instruction) const {
  std::vector<Iteration> around;
  for (const Span& loop : loops_) {
    if (loop.first <= &instruction && &instruction < loop.end)
      around.insert(around.begin(), loop.current);
  }
  return around;
}

}  // namespace thaw::impl
