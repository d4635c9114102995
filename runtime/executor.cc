#include "runtime/executor.h"

#include <algorithm>
#include <mutex>
#include <shared_mutex>
#include <utility>

#include "core/coarse_clock.h"
#include "core/subnormals.h"
#include "core/variable.h"
#include "runtime/device_step.h"
#include "runtime/shape_check.h"
#include "runtime/stop_check.h"

namespace thaw::impl {

Executor::Executor(std::shared_ptr<const Plan> plan, SessionState& state, bool check_shapes)
    : plan_(std::move(plan)),
      state_(state),
      check_shapes_(check_shapes),
      minds_every_kernel_(check_shapes || !plan_->accelerators.empty()),
      slots_(plan_->num_slots),
      flags_(plan_->num_flags) {
  for (const auto& [slot, value] : plan_->constants) slots_[slot] = value;
}

Status Executor::Run(std::span<const Tensor> feeds, std::vector<Tensor>& results,
                     RunObserver* observer) {
  is_queueing_ = false;
  Status status = Execute(feeds, results, /*waits=*/!plan_->accelerators.empty(), observer);
  // A result may still be a feed, a constant or a variable's memory.
  for (Tensor& result : results) {
    if (!result.is_exclusive()) result = result.Clone();
  }
  return status;
}

Status Executor::Queue(std::span<const Tensor> feeds, std::vector<Tensor>& results) {
  is_queueing_ = true;
  return Execute(feeds, results, /*waits=*/false, /*observer=*/nullptr);
}

Status Executor::Execute(std::span<const Tensor> feeds, std::vector<Tensor>& results, bool waits,
                         RunObserver* observer) {
  const SubnormalsAsZero subnormals;
  results.clear();
  results.reserve(plan_->fetches.size());
  for (size_t i = 0; i < feeds.size(); ++i) slots_[plan_->feeds[i].slot] = feeds[i];
  has_written_state_ = false;
  Status status;
  if (observer != nullptr) [[unlikely]] {
    status = RunObserved(*observer);
  } else {
    status = Catching([&] { return RunInstructions<false>(nullptr); });
    if (!status.ok()) [[unlikely]]
      status = Abandon(status);
  }
  if (waits) status = LeaveAccelerators(status);
  for (const auto& [slot, name] : plan_->fetches) {
    if (status.ok() && !slots_[slot].has_value()) [[unlikely]] {
      status = InvalidArgument("cannot fetch '", name, "': it is in a branch that was not taken");
    }
    if (status.ok()) results.push_back(std::move(slots_[slot]));
  }
  for (int32_t slot : plan_->temporaries) {
    if (slots_[slot].has_value()) slots_[slot].Reset();
  }
  return status;
}

Status Executor::RunObserved(RunObserver& observer) {
  Status status = Catching([&] { return observer.BeginRun(*plan_, slots_); });
  if (status.ok()) {
    status = Catching([&] { return RunInstructions<true>(&observer); });
    if (!status.ok()) status = Abandon(status);
  }
  return Catching([&] { return observer.EndRun(status); });
}

Status Executor::Abandon(const Status& error) {
  std::fill(flags_.begin(), flags_.end(), 0);
  return Explain(error, *current_);
}

Status Executor::LeaveAccelerators(Status status) {
  status.Update(Catching([&] {
    for (const auto& [slot, name] : plan_->fetches) {
      if (status.ok()) slots_[slot] = slots_[slot].OnHost();
    }
    return OkStatus();
  }));
  for (Device* device : plan_->accelerators) {
    const Status late = device->EndRun();
    const std::string blamed = BlamedNode(late);
    const auto step = std::ranges::find_if(plan_->steps, [&](const Step& each) {
      return !blamed.empty() && each.kernel != nullptr && each.call.name == blamed;
    });
    // A bad input was met before whatever else ended the run, and may be its cause.
    if (step != plan_->steps.end())
      status = {late.code(), Cat(step->description, ": ", MessageOf(late))};
    status.Update(late);
  }
  return status;
}

template <bool kIsObserved>
Status Executor::RunInstructions(RunObserver* observer) {
  const Instruction* const first = plan_->instructions.data();
  const Instruction* const last = first + plan_->instructions.size();
  for (const Instruction* next = first; next != last;) {
    const Instruction& instruction = *next;
    current_ = next++;
    if constexpr (kIsObserved) THAW_RETURN_IF_ERROR(observer->Before(instruction));
    switch (instruction.opcode) {
      case Opcode::kKernel:
        if (--steps_until_question_ <= 0 && !has_written_state_) [[unlikely]]
          THAW_RETURN_IF_ERROR(AskWhetherToStop());
        THAW_RETURN_IF_ERROR(RunKernel(instruction));
        break;
      case Opcode::kFail:
        return instruction.step->prepare_error;
      case Opcode::kExit:
        THAW_REQUIRE(slots_[instruction.inputs[0].slot].has_value(),
                     "its loop ended without giving it a value");
        [[fallthrough]];
      case Opcode::kMove:
        slots_[instruction.output] = Take(instruction.inputs[0]);
        break;
      case Opcode::kCopy:
        instruction.step->device->BeginNode(instruction.step->call.name);
        slots_[instruction.output] =
            Take(instruction.inputs[0]).On(instruction.step->output_memory[0]);
        break;
      case Opcode::kDeref:
        THAW_RETURN_IF_ERROR(Dereference(instruction));
        break;
      case Opcode::kMerge:
        Merge(instruction);
        break;
      case Opcode::kBranch: {
        THAW_ASSIGN_OR_RETURN(flags_[instruction.flag],
                              instruction.step->test.Choose(slots_[instruction.inputs[0].slot]));
        break;
      }
      case Opcode::kSkipUnless:
        if (flags_[instruction.flag] != instruction.choice) next = first + instruction.jump;
        break;
      case Opcode::kRepeat:
        if (--steps_until_question_ <= 0) [[unlikely]]
          THAW_RETURN_IF_ERROR(AskWhetherToStop());
        flags_[instruction.flag] = 1;
        break;
      case Opcode::kLoopEnd:
        if constexpr (kIsObserved)
          observer->EndIteration(instruction, flags_[instruction.flag] != 0);
        if (EndIteration(instruction)) next = first + instruction.jump;
        break;
      case Opcode::kRelease:
        break;
    }
    if constexpr (kIsObserved) THAW_RETURN_IF_ERROR(observer->After(instruction));
    for (int32_t slot : instruction.releases) {
      if (slots_[slot].has_value()) slots_[slot].Reset();
    }
  }
  return OkStatus();
}

// Asking costs as much as a tiny kernel, so it gets rarer for as long as the clock stands still.
Status Executor::AskWhetherToStop() {
  constexpr int kMostStepsBetweenQuestions = 32;
  const auto now = CoarseNow();
  steps_between_questions_ =
      std::exchange(asked_at_, now) == now
          ? std::min(2 * steps_between_questions_, kMostStepsBetweenQuestions)
          : 1;
  steps_until_question_ = steps_between_questions_;
  return is_queueing_ ? OkStatus() : StopCheck::AskAll();
}

inline Tensor Executor::Take(const Operand& operand) {
  Tensor& slot = slots_[operand.slot];
  return operand.is_last_use ? Tensor(std::move(slot)) : Tensor(slot);
}

inline Status Executor::RunKernel(const Instruction& instruction) {
  Tensor* outputs = slots_.data() + instruction.output;
  KernelContext context(instruction.step->call, *instruction.step->device, state_, slots_.data(),
                        instruction.inputs, outputs, instruction.step->output_memory.data());
  const bool is_plain =
      instruction.lock == StateLock::kNone && !instruction.reads_strings && !minds_every_kernel_;
  THAW_RETURN_IF_ERROR(is_plain ? instruction.kernel->Run(context)
                                : RunKernelWithCare(instruction, context));
  for (int i = 0; i < instruction.num_outputs; ++i) {
    if (!outputs[i].has_value()) [[unlikely]]
      return Internal("the kernel did not set output ", i);
  }
  return OkStatus();
}

Status Executor::RunKernelWithCare(const Instruction& instruction, KernelContext& context) {
  if (instruction.reads_strings) {
    THAW_RETURN_IF_ERROR(
        CheckStringsAreNotHandles(context.call(), [&](int i) { return context.input(i).dtype(); }));
  }
  std::shared_lock reading(state_.state_mutex(), std::defer_lock);
  std::unique_lock writing(state_.state_mutex(), std::defer_lock);
  if (instruction.lock == StateLock::kShared) reading.lock();
  if (instruction.lock == StateLock::kExclusive) {
    writing.lock();
    has_written_state_ |= context.call().op->Is(kWritesState);
  }
  if (!minds_every_kernel_) return instruction.kernel->Run(context);

  const Step& step = *instruction.step;
  const std::span outputs(slots_.data() + instruction.output, instruction.num_outputs);
  const bool has_devices = !plan_->accelerators.empty();
  if (has_devices) THAW_RETURN_IF_ERROR(BeginDeviceStep(step, context, plan_->accelerators));
  const auto check = check_shapes_ ? std::optional<ShapeCheck>(context) : std::nullopt;
  THAW_RETURN_IF_ERROR(instruction.kernel->Run(context));
  if (has_devices) EndDeviceStep(step, outputs);
  return check ? check->Verify(outputs) : OkStatus();
}

Status Executor::Dereference(const Instruction& instruction) {
  Tensor& output = slots_[instruction.output];
  const Tensor& input = slots_[instruction.inputs[0].slot];
  Variable* variable = input.dtype() == DType::kRef ? ObjectOf<Variable>(input) : nullptr;
  Device* memory = instruction.step->device->memory();
  if (memory != nullptr) memory->BeginNode(instruction.step->call.name);
  if (variable == nullptr) {
    output = Take(instruction.inputs[0]).On(memory);
    return OkStatus();
  }
  std::shared_lock reading(state_.state_mutex());
  std::unique_lock writing(state_.state_mutex(), std::defer_lock);
  if (variable->is_frozen() || variable->device() != memory) {
    reading.unlock();
    writing.lock();
    variable->MoveTo(memory);
    variable->Unfreeze();
  }
  THAW_ASSIGN_OR_RETURN(output, variable->Read());
  const DType expected = instruction.step->call.output_types[0];
  THAW_REQUIRE(output.dtype() == expected, variable->Describe(), " holds ", output, ", not ",
               expected);
  return OkStatus();
}

void Executor::Merge(const Instruction& instruction) {
  const auto& arms = instruction.inputs;
  const auto taken = std::find_if(arms.begin(), arms.end(),
                                  [&](const Operand& arm) { return slots_[arm.slot].has_value(); });
  if (taken != arms.end()) slots_[instruction.output] = Take(*taken);
  slots_[instruction.output + 1] =
      Tensor::Scalar(static_cast<int32_t>(taken != arms.end() ? taken - arms.begin() : -1));
}

bool Executor::EndIteration(const Instruction& instruction) {
  const bool repeats = std::exchange(flags_[instruction.flag], 0) != 0;
  for (const auto& [next, current] : instruction.carries) {
    slots_[current] = std::move(slots_[next]);
    if (!repeats) slots_[current].Reset();
  }
  return repeats;
}

Status Executor::Explain(const Status& error, const Instruction& instruction) const {
  if (instruction.step == nullptr) return error;
  std::string text = Cat(instruction.step->description, ": ", MessageOf(error));
  constexpr size_t kMostInputs = 12;
  std::vector<std::string> inputs;
  for (const Operand& operand : instruction.inputs) {
    if (inputs.size() == kMostInputs) {
      inputs.emplace_back("...");
      break;
    }
    const Tensor& input = slots_[operand.slot];
    const Object* object = ObjectOf<Object>(input);
    inputs.push_back(object != nullptr   ? object->Describe()
                     : input.has_value() ? ToString(input)
                                         : "(consumed)");
  }
  if (instruction.kernel != nullptr && !inputs.empty())
    text += Cat("\n  inputs: ", Join(inputs, ", "));
  return {error.code(), text};
}

}  // namespace thaw::impl
