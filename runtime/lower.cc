#include "runtime/lower.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "core/mapped_tensors.h"
#include "graph/copies.h"
#include "graph/schedule.h"
#include "runtime/liveness.h"

namespace thaw::impl {
namespace {

constexpr int32_t kUnassigned = -1;

std::vector<DeviceName> NamesOf(std::span<const std::unique_ptr<Device>> devices) {
  std::vector<DeviceName> names;
  for (const auto& device : devices) names.push_back(device->name());
  return names;
}

class Lowering {
 public:
  Lowering(Graph& graph, const std::vector<Placement>& placements,
           std::span<const std::unique_ptr<Device>> devices, SessionState& state,
           bool keeps_constants)
      : graph_(graph),
        placements_(placements),
        devices_(devices),
        device_names_(NamesOf(devices)),
        memories_(placements, device_names_),
        state_(state),
        keeps_constants_(keeps_constants),
        slots_(graph.id_limit(), kUnassigned),
        flags_(graph.id_limit(), kUnassigned),
        readers_left_(graph.id_limit()) {
    for (const auto& device : devices) {
      if (device->memory() != nullptr) plan_.accelerators.push_back(device.get());
    }
    for (const Node* node : graph.nodes()) {
      for (const Value& input : node->inputs) {
        ++readers_left_[input.node->id];
        read_outputs_.emplace(input.node->id, input.port);
      }
    }
  }

  Plan Lower(const std::vector<ScheduleItem>& schedule) {
    EmitAll(schedule);
    EnterGuard(always_);
    liveness_.Apply(plan_.instructions);
    for (Node* feed : graph_.feeds) plan_.feeds.push_back({SlotOf(feed->output()), feed->name()});
    for (Node* fetch : graph_.fetches)
      plan_.fetches.push_back({SlotOf(fetch->output()), fetch->name()});
    state_.ForgetUnusedConstants();
    return std::move(plan_);
  }

 private:
  int32_t AddConstantSlot(const Node& node, Tensor value) {
    if (keeps_constants_) plan_.constant_names.push_back({plan_.num_slots, node.name()});
    plan_.constants.emplace_back(plan_.num_slots, std::move(value));
    return plan_.num_slots++;
  }

  // The plans of a session share one copy of a constant that is still in its file.
  const Tensor& InMemory(const Tensor& constant) {
    if (!IsMapped(constant)) return constant;
    return *plan_.copied_constants.emplace_back(
        std::static_pointer_cast<const Tensor>(state_.Derive(constant, "", [&] {
          return std::make_shared<const Tensor>(Unmapped(constant, &devices_[0]->pool()));
        })));
  }

  int32_t SlotOf(const Value& value) {
    int32_t& first = slots_[value.node->id];
    if (first == kUnassigned && value.constant() != nullptr) {
      first = AddConstantSlot(*value.node, InMemory(*value.constant()));
    } else if (first == kUnassigned) {
      first = plan_.num_slots;
      for (int i = 0; i < value.node->num_outputs(); ++i)
        plan_.temporaries.push_back(plan_.num_slots++);
    }
    return first + value.port;
  }

  Device* DeviceOf(int memory) const { return memory >= 0 ? devices_[memory].get() : nullptr; }

  // A constant is copied to each device that reads it, once for the session.
  int32_t SlotOfInput(const Node& node, int index) {
    const Value& value = node.inputs[index];
    const bool may_upload = value.constant() != nullptr && !plan_.accelerators.empty();
    Device* device = may_upload ? DeviceOf(memories_.OfInput(node, index)) : nullptr;
    if (device == nullptr) return SlotOf(value);
    const auto [entry, is_new] = uploaded_.try_emplace({value.node->id, device});
    if (is_new) {
      device->BeginNode(value.node->name());
      const auto upload = std::static_pointer_cast<const Tensor>(state_.Derive(
          *value.constant(), ToString(device->name()),
          [&] { return std::make_shared<const Tensor>(value.constant()->On(device)); }));
      DropPages(*value.constant());
      plan_.copied_constants.push_back(upload);
      entry->second = AddConstantSlot(*value.node, *upload);
    }
    return entry->second;
  }

  int32_t FlagOf(const Node& node) {
    if (flags_[node.id] == kUnassigned) flags_[node.id] = plan_.num_flags++;
    return flags_[node.id];
  }

  int next_index() const { return static_cast<int>(plan_.instructions.size()); }

  // Neighbours that share conditions share the jumps over them.
  void EnterGuard(const Guard& guard) {
    // Nearly always the two begin alike, which saves searching.
    const auto [differing, rest] =
        std::ranges::mismatch(open_, guard, {}, &OpenCondition::condition);
    const std::span others(rest, guard.end());
    const size_t alike = differing - open_.begin();
    const auto is_wanted = [&](const OpenCondition& open) {
      return std::ranges::count(others, open.condition) > 0;
    };
    const auto stale = std::find_if_not(differing, open_.end(), is_wanted);
    for (auto open = stale; open != open_.end(); ++open)
      plan_.instructions[open->skip].jump = next_index();
    open_.erase(stale, open_.end());
    for (const Condition& condition : others) {
      const auto is_same = [&](const OpenCondition& open) { return open.condition == condition; };
      if (std::any_of(open_.begin() + alike, open_.end(), is_same)) continue;
      open_.push_back({condition, next_index()});
      plan_.instructions.push_back({.opcode = Opcode::kSkipUnless,
                                    .flag = FlagOf(*condition.selector),
                                    .choice = condition.choice});
    }
  }

  Instruction& Begin(Opcode opcode, Node& node) {
    EnterGuard(node.guard);
    Instruction& instruction = plan_.instructions.emplace_back();
    instruction.opcode = opcode;
    instruction.step = &plan_.steps.emplace_back(Step{
        node.call, Describe(node), node.source_op, node.absorbed,
        node.loop != nullptr ? node.loop->name : "", devices_[placements_[node.id].device].get()});
    instruction.num_outputs = node.num_outputs();
    for (int port = 0; port < node.num_outputs() && !plan_.accelerators.empty(); ++port) {
      plan_.steps.back().output_memory.push_back(DeviceOf(memories_.OfOutput(node.output(port))));
    }
    if (node.num_outputs() > 0) instruction.output = SlotOf(node.output());
    const bool is_fetch = node.loop == nullptr && (node.Is("_Fetch") || node.Is("_Hold"));
    for (int port = 0; port < node.num_outputs() && !is_fetch; ++port) {
      if (!read_outputs_.contains({node.id, port}))
        instruction.releases.push_back(instruction.output + port);
    }
    return instruction;
  }

  // Adds an input to the latest instruction, which runs in the current loop.
  void Read(const Node& node, int index = 0) {
    const Value& value = node.inputs[index];
    const int32_t slot = SlotOfInput(node, index);
    std::vector<Operand>& inputs = plan_.instructions.back().inputs;
    inputs.push_back({slot});
    if (value.constant() != nullptr) return DoneWithConstant(*value.node);
    if (value.node->loop == loop_) {
      liveness_.AddUse(slot, next_index() - 1, static_cast<int>(inputs.size()) - 1, node.guard);
      return;
    }
    const Loop* outermost = loop_;  // The next iteration reads it again.
    while (outermost->parent != value.node->loop) outermost = outermost->parent;
    outer_slots_read_[outermost].insert(slot);
  }

  void DoneWithConstant(Node& constant) {
    if (--readers_left_[constant.id] > 0) return;
    constexpr size_t kBytesWorthFreeingEarly = 1 << 18;  // Each time costs a sweep of the cache.
    const bool is_worth_freeing = slots_[constant.id] == kUnassigned &&
                                  constant.output().constant()->bytes() >= kBytesWorthFreeingEarly;
    constant.call.attrs = {};
    if (is_worth_freeing) state_.ForgetUnusedConstants();
  }

  void EmitAll(const std::vector<ScheduleItem>& items) {
    for (const ScheduleItem& item : items) {
      if (item.node != nullptr) {
        EmitNode(*item.node);
      } else {
        EmitLoop(*item.loop, item.body);
      }
    }
  }

  void EmitLoop(const Loop& loop, const std::vector<ScheduleItem>& body) {
    Instruction end{.opcode = Opcode::kLoopEnd};
    for (const ScheduleItem& item : body) {
      if (item.node == nullptr || !item.node->Is("_Carry")) continue;
      Node& carry = *item.node;
      Begin(Opcode::kMove, carry);
      Read(carry);
      end.carries.emplace_back(SlotOf(carry.inputs[1]), SlotOf(carry.output()));
    }
    EnterGuard(always_);
    end.jump = next_index();
    loop_ = &loop;
    EmitAll(body);
    loop_ = loop.parent;
    EnterGuard(always_);
    if (loop.repeat != nullptr) {
      end.flag = FlagOf(*loop.repeat);
      plan_.instructions.push_back(std::move(end));
    }
    plan_.instructions.push_back({.opcode = Opcode::kRelease});
    for (int32_t slot : outer_slots_read_[&loop]) {
      liveness_.AddUse(slot, next_index() - 1, Liveness::kNoOperand, always_);
    }
  }

  void EmitNode(Node& node) {
    if (!node.Is(kHandledByExecutor)) return EmitKernel(node);
    if (node.Is("_Hold") || node.Is("_Fetch") || node.Is("_Deref")) {
      Begin(node.Is("_Deref") ? Opcode::kDeref : Opcode::kMove, node);
      Read(node);
    } else if (node.Is("_Copy")) {
      Begin(Opcode::kCopy, node);
      Read(node);
    } else if (node.Is("Merge") || node.Is("_Exit")) {
      Instruction& instruction = Begin(node.Is("Merge") ? Opcode::kMerge : Opcode::kExit, node);
      for (const Value& held : node.inputs) {
        instruction.inputs.push_back({SlotOf(held), true});
        instruction.releases.push_back(SlotOf(held));
      }
    } else if (node.Is("_Branch")) {
      Begin(Opcode::kBranch, node).flag = FlagOf(node);
      plan_.steps.back().test = BranchTest(node.attrs());
      Read(node);
    } else if (node.Is("_Repeat")) {
      Begin(Opcode::kRepeat, node).flag = FlagOf(node);
    }
    // The others (NoOp, Const, _Feed, _Carry, _Never) only order, or name a slot.
  }

  void EmitKernel(Node& node) {
    Instruction& instruction = Begin(Opcode::kKernel, node);
    Step& step = plan_.steps.back();
    std::vector<const Tensor*> constants;
    // Only our own products read their weights straight from a file.
    const bool packs =
        node.call.op->flops != nullptr && placements_[node.id].kernel->source.empty();
    for (int i = 0; i < std::ssize(node.inputs); ++i) {
      const Tensor* constant = node.inputs[i].constant();
      const bool is_as_declared =
          constant != nullptr && constant->dtype() == node.call.input_types[i];
      constants.push_back(!is_as_declared ? nullptr : packs ? constant : &InMemory(*constant));
      instruction.reads_strings |= node.call.input_types[i] == DType::kString;
    }
    PrepareContext context(step.call, *step.device, state_, constants);
    step.kernel = placements_[node.id].kernel->Create(step.call);
    step.device->BeginNode(node.name());
    step.prepare_error = Catching([&] { return step.kernel->Prepare(context); });
    // There may be memory next time, so no plan may keep that error.
    if (absl::IsResourceExhausted(step.prepare_error))
      throw StatusError(WithContext(step.prepare_error, step.description));
    if (!step.prepare_error.ok()) instruction.opcode = Opcode::kFail;
    instruction.kernel = step.kernel.get();
    if (node.Is(kReadsState)) instruction.lock = StateLock::kShared;
    // With several devices, reading a variable may move it.
    if (node.Is(kWritesState) || (node.Is(kReadsState) && !plan_.accelerators.empty())) {
      instruction.lock = StateLock::kExclusive;
    }

    for (int i = 0; i < std::ssize(node.inputs); ++i) {
      if (!plan_.accelerators.empty()) {
        const int memory = context.is_released(i) ? kAnyMemory : memories_.OfInput(node, i);
        step.input_memory.emplace_back();
        if (memory != kAnyMemory) step.input_memory.back() = DeviceOf(memory);
      }
      if (constants[i] == nullptr || !context.is_released(i) || keeps_constants_) {
        Read(node, i);
        continue;
      }
      DropPages(*constants[i]);
      instruction.inputs.push_back(
          {AddConstantSlot(*node.inputs[i].node,
                           Tensor::Borrow(constants[i]->dtype(), constants[i]->shape(), nullptr))});
      DoneWithConstant(*node.inputs[i].node);
    }
  }

  struct OpenCondition {
    Condition condition;
    int skip;  // The instruction whose jump is still to be set.
  };

  Graph& graph_;
  const std::vector<Placement>& placements_;
  std::span<const std::unique_ptr<Device>> devices_;
  const std::vector<DeviceName> device_names_;
  const MemoryMap memories_;
  SessionState& state_;
  const bool keeps_constants_;

  Plan plan_;
  Liveness liveness_;
  std::vector<int32_t> slots_;  // By node id: that of its first output.
  std::map<std::pair<int, Device*>, int32_t> uploaded_;
  std::vector<int32_t> flags_;
  std::vector<int> readers_left_;
  std::set<std::pair<int, int>> read_outputs_;
  std::map<const Loop*, std::set<int32_t>> outer_slots_read_;
  const Loop* loop_ = nullptr;
  std::vector<OpenCondition> open_;
  const Guard always_;
};

}  // namespace

StatusOr<Plan> Lower(Graph& graph, const std::vector<Placement>& placements,
                     std::span<const std::unique_ptr<Device>> devices, SessionState& state,
                     bool keeps_constants) {
  THAW_ASSIGN_OR_RETURN(const std::vector<ScheduleItem> schedule, Schedule(graph));
  return Lowering(graph, placements, devices, state, keeps_constants).Lower(schedule);
}

}  // namespace thaw::impl
