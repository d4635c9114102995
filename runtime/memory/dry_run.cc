#include "runtime/memory/dry_run.h"

#include <algorithm>
#include <map>
#include <utility>

#include "runtime/memory/dry_kernel.h"

namespace thaw::impl {
namespace {

constexpr int64_t kIterationsOfOpenLoop = 1000;
// A loop that has held the same memory for this long is taken to do so until its end.
constexpr int64_t kSteadyIterations = 4096;
constexpr int64_t kMostInstructions = 20'000'000;

// The branch that decides whether a loop goes on.
struct LoopTest {
  int32_t goes_on = 1;
  int64_t iterations = 0;
  int64_t open_iterations = 0;
  int64_t steady_iterations = 0;
  int64_t live_bytes = 0;
};

// By flag. Such a branch is one inside the loop that guards its kRepeat.
std::map<int32_t, LoopTest> FindLoopTests(const Plan& plan) {
  const std::vector<Instruction>& code = plan.instructions;
  std::map<int32_t, int> starts;
  for (const Instruction& each : code) {
    if (each.opcode == Opcode::kLoopEnd) starts[each.flag] = each.jump;
  }
  std::map<int32_t, LoopTest> tests;
  for (int repeat = 0; repeat < std::ssize(code); ++repeat) {
    if (code[repeat].opcode != Opcode::kRepeat || !starts.contains(code[repeat].flag)) continue;
    std::set<int32_t> own_branches;
    for (int i = starts[code[repeat].flag]; i < repeat; ++i) {
      if (code[i].opcode == Opcode::kBranch) own_branches.insert(code[i].flag);
      if (code[i].opcode == Opcode::kSkipUnless && code[i].jump > repeat &&
          own_branches.contains(code[i].flag)) {
        tests[code[i].flag].goes_on = code[i].choice;
      }
    }
  }
  return tests;
}

class DryExecutor {
 public:
  DryExecutor(const DryRunSetup& setup, bool takes_first_arm)
      : plan_(setup.plan),
        state_{setup.session},
        flags_(plan_.num_flags),
        loop_tests_(FindLoopTests(plan_)),
        takes_first_arm_(takes_first_arm) {
    for (const DeviceName& gpu : setup.host.gpus)
      state_.devices.push_back(setup.host.make_device(gpu, setup.pool));
    state_.devices.push_back(setup.host.make_device({std::string(kCpu), 0}, setup.pool));
    std::set<const Variable*> frozen;
    for (const FrozenVariable& each : plan_.frozen) frozen.insert(each.variable);
    state_.residents = std::make_unique<Residents>(host(), setup.find_shape, std::move(frozen));
    state_.slots.resize(plan_.num_slots);
  }

  StatusOr<DryRunResult> Run(std::span<const DryFeed> feeds) {
    for (const auto& [slot, value] : plan_.constants)
      state_.slots[slot] = state_.residents->AddConstant(value, state_.Twin(value.device()));
    std::vector<Tensor> held_by_caller;
    for (size_t i = 0; i < feeds.size(); ++i) {
      host().ChargeTo(&plan_.feeds[i].name, MemoryUse::kFeeds);
      state_.slots[plan_.feeds[i].slot] = held_by_caller.emplace_back(
          feeds[i].value.has_value() ? host().CopyOf(feeds[i].value)
                                     : host().Phantom(feeds[i].dtype, feeds[i].shape));
    }
    for (size_t next = 0; next < plan_.instructions.size(); ++instructions_done_) {
      const Instruction& instruction = plan_.instructions[next++];
      const Status status = Catching([&] { return Execute(instruction, next); });
      if (!status.ok())
        return instruction.step ? WithContext(status, instruction.step->description) : status;
      for (int32_t slot : instruction.releases) state_.slots[slot].Reset();
    }
    return Conclude();
  }

 private:
  PhantomDevice& host() const { return *state_.devices.back(); }

  Tensor Take(const Operand& operand) {
    Tensor& slot = state_.slots[operand.slot];
    return operand.is_last_use ? Tensor(std::move(slot)) : Tensor(slot);
  }

  Status Execute(const Instruction& instruction, size_t& next) {
    std::vector<Tensor>& slots = state_.slots;
    switch (instruction.opcode) {
      case Opcode::kKernel:
        return DryRunKernel(instruction, state_);
      case Opcode::kFail:
        return instruction.step->prepare_error;
      case Opcode::kExit:
      case Opcode::kMove:
        slots[instruction.output] = Take(instruction.inputs[0]);
        break;
      case Opcode::kCopy:
      case Opcode::kDeref:
        slots[instruction.output] = Bring(instruction);
        break;
      case Opcode::kMerge:
        Merge(instruction);
        break;
      case Opcode::kBranch: {
        THAW_ASSIGN_OR_RETURN(flags_[instruction.flag], Choose(instruction));
        break;
      }
      case Opcode::kSkipUnless:
        if (flags_[instruction.flag] != instruction.choice) next = instruction.jump;
        break;
      case Opcode::kRepeat:
        flags_[instruction.flag] = 1;
        break;
      case Opcode::kLoopEnd: {
        const bool repeats = std::exchange(flags_[instruction.flag], 0) != 0;
        for (const auto& [from, to] : instruction.carries) {
          slots[to] = std::move(slots[from]);
          if (!repeats) slots[to].Reset();
        }
        if (repeats) next = instruction.jump;
        if (instructions_done_ > 2 * kMostInstructions) return OutOfRange("a loop does not end");
        break;
      }
      case Opcode::kRelease:
        break;
    }
    return OkStatus();
  }

  // The input, or the value of its variable, in the memory where the output belongs.
  Tensor Bring(const Instruction& instruction) {
    PhantomDevice& memory = state_.MemoryOfOutput(*instruction.step, 0);
    Tensor input = Take(instruction.inputs[0]);
    const bool is_copy = instruction.opcode == Opcode::kCopy;
    if (const auto* variable = ObjectOf<Variable>(input); !is_copy && input.dtype() == DType::kRef)
      return variable != nullptr ? state_.residents->ValueOf(*variable, memory) : input;
    if (input.device() == &memory || (!is_copy && IsKnown(input))) return input;
    memory.ChargeTo(&instruction.step->call.name);
    return memory.CopyOf(input);
  }

  void Merge(const Instruction& instruction) {
    int32_t taken = -1;
    for (int32_t arm = 0; arm < std::ssize(instruction.inputs) && taken < 0; ++arm) {
      if (!state_.slots[instruction.inputs[arm].slot].has_value()) continue;
      state_.slots[instruction.output] = Take(instruction.inputs[arm]);
      taken = arm;
    }
    state_.slots[instruction.output + 1] = Tensor::Scalar(taken);
  }

  StatusOr<int> Choose(const Instruction& instruction) {
    const Step& step = *instruction.step;
    const Tensor& tested = state_.slots[instruction.inputs[0].slot];
    const bool is_known = IsKnown(tested) || tested.rank() != 0;
    const auto loop = loop_tests_.find(instruction.flag);
    if (loop == loop_tests_.end()) {
      if (is_known) return step.test.Choose(tested);
      has_open_branch_ = true;
      state_.NoteGuess(step, "a branch depends on values; took the arm that needs more");
      return takes_first_arm_ ? 0 : static_cast<int>(step.call.attrs.Int("choices")) - 1;
    }
    LoopTest& test = loop->second;
    int choice = test.goes_on;
    if (is_known) {
      THAW_ASSIGN_OR_RETURN(choice, step.test.Choose(tested));
    }
    if (choice == test.goes_on && IsFollowedFarEnough(test, step, is_known)) choice = 1 - choice;
    if (choice != test.goes_on) {
      if (!is_known || test.open_iterations > 0)
        state_.NoteGuess(step, Cat("a loop ends on values; took ", test.iterations, " iterations"));
      test = {.goes_on = test.goes_on};
    } else {
      ++test.iterations;
    }
    return choice;
  }

  bool IsFollowedFarEnough(LoopTest& test, const Step& step, bool is_known) {
    int64_t live_bytes = 0;
    for (const auto& device : state_.devices) live_bytes += device->ledger().live_bytes();
    const bool is_steady = std::exchange(test.live_bytes, live_bytes) == live_bytes;
    test.steady_iterations = is_steady ? test.steady_iterations + 1 : 0;
    if (test.steady_iterations >= kSteadyIterations) {
      state_.NoteGuess(step, "a long loop has stopped growing; left it early");
      return true;
    }
    if (instructions_done_ > kMostInstructions) {
      state_.NoteGuess(step, "a loop is too long to follow, and still grows: it needs more");
      return true;
    }
    // Nested ones would multiply.
    return !is_known &&
           (test.open_iterations++ >= kIterationsOfOpenLoop ||
            (test.open_iterations > 1 && ++open_iterations_ > 10 * kIterationsOfOpenLoop));
  }

  DryRunResult Conclude() {
    DryRunResult result{.has_open_branch = has_open_branch_};
    for (const auto& [slot, name] : plan_.fetches) {
      Tensor& fetched = state_.slots[slot];
      result.fetches.push_back(fetched.shape());
      host().ChargeTo(&name);
      if (!IsKnown(fetched) && (fetched.device() != &host() || !fetched.is_exclusive()))
        fetched = host().CopyOf(fetched);
    }
    for (const auto& device : state_.devices) {
      DeviceMemory& memory = result.forecast.devices.emplace_back();
      memory.device = ToString(device->name());
      state_.residents->AddTo(*device, memory);
      device->ledger().AddPeakTo(memory);
      std::ranges::stable_sort(memory.holders, std::greater<>(), &MemoryHolder::bytes);
      for (const MemoryHolder& holder : memory.holders) {
        memory.peak_bytes += holder.bytes;
        if (holder.is_estimate) memory.estimated_bytes += holder.bytes;
      }
    }
    for (const auto& [how, node] : state_.guesses)
      result.forecast.guesses.push_back(Cat("'", node, "': ", how));
    return result;
  }

  const Plan& plan_;
  DryState state_;
  std::vector<int32_t> flags_;
  std::map<int32_t, LoopTest> loop_tests_;
  const bool takes_first_arm_;
  bool has_open_branch_ = false;
  int64_t instructions_done_ = 0;
  int64_t open_iterations_ = 0;  // Of all the loops that end on values.
};

}  // namespace

StatusOr<DryRunResult> DryRun(const DryRunSetup& setup, std::span<const DryFeed> feeds,
                              bool takes_first_arm) {
  return Catching([&] { return DryExecutor(setup, takes_first_arm).Run(feeds); });
}

}  // namespace thaw::impl
