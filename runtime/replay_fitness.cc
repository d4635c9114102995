#include "runtime/replay_fitness.h"

#include <algorithm>
#include <map>
#include <set>

#include "core/foreign_kernel.h"

namespace thaw::impl {
namespace {

bool HasHandles(const OpCall& call) {
  const auto is_handle = [](DType dtype) { return kHandles.contains(dtype); };
  return std::ranges::any_of(call.input_types, is_handle) ||
         std::ranges::any_of(call.output_types, is_handle);
}

bool DoesTheSameEachRun(const Step& step) {
  const OpSchema& op = *step.call.op;
  // A plugin may keep state that its op's traits do not show.
  const auto* foreign = dynamic_cast<const ForeignKernel*>(step.kernel.get());
  if (foreign != nullptr && !foreign->is_replayable()) return false;
  if (op.Is(kReadsState) || op.Is(kWritesState)) return step.device->memory() != nullptr;
  // Arrays, stacks and tapes last for one run. An Assert that passed will pass again.
  return !op.Is(kStateful) || HasHandles(step.call) || op.name == "Assert";
}

std::vector<bool> FindFeedsOnlyUploaded(const Plan& plan) {
  std::map<int32_t, size_t> feed_of_slot;
  for (size_t i = 0; i < plan.feeds.size(); ++i) feed_of_slot[plan.feeds[i].slot] = i;
  std::vector<bool> is_only_uploaded(plan.feeds.size(), true);
  for (const Instruction& instruction : plan.instructions) {
    if (instruction.opcode == Opcode::kCopy ||
        (instruction.opcode == Opcode::kKernel && instruction.step->call.op->Is(kShapeOnly))) {
      continue;
    }
    for (const Operand& input : instruction.inputs) {
      const auto feed = feed_of_slot.find(input.slot);
      if (feed != feed_of_slot.end()) is_only_uploaded[feed->second] = false;
    }
  }
  return is_only_uploaded;
}

}  // namespace

std::optional<ReplayInputs> FindReplayInputs(const Plan& plan) {
  if (plan.accelerators.empty()) return std::nullopt;
  std::set<Device*> gpus;
  for (const Instruction& instruction : plan.instructions) {
    if (instruction.step == nullptr) continue;
    if (!DoesTheSameEachRun(*instruction.step)) return std::nullopt;
    const bool works = instruction.opcode == Opcode::kKernel ||
                       instruction.opcode == Opcode::kCopy || instruction.opcode == Opcode::kDeref;
    if (Device* gpu = instruction.step->device->memory(); works && gpu != nullptr) gpus.insert(gpu);
  }
  if (gpus.size() != 1 || (*gpus.begin())->recorder() == nullptr) return std::nullopt;

  // In an optimised plan, the handle of every variable is a constant.
  std::set<Variable*> variables;
  for (const auto& [slot, constant] : plan.constants) {
    if (auto* variable = ObjectOf<Variable>(constant)) {
      variables.insert(variable);
    } else if (constant.dtype() == DType::kResource || constant.dtype() == DType::kRef) {
      return std::nullopt;
    }
  }
  return ReplayInputs{
      *gpus.begin(), FindFeedsOnlyUploaded(plan), {variables.begin(), variables.end()}};
}

}  // namespace thaw::impl
