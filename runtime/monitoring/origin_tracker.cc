#include "runtime/monitoring/origin_tracker.h"

#include <algorithm>

namespace thaw::impl {
namespace {

// Scratch space, and an output that nothing reads, may hold any bits.
bool HoldsReadNumbers(const Instruction& instruction, int port) {
  return !IsReserveSpace(instruction.step->call.output_arg(port)) &&
         std::ranges::count(instruction.releases, instruction.output + port) == 0;
}

Origin FlawAt(const Tensor& tensor, const std::vector<Flaw>& flaws, int64_t index, int64_t count) {
  return {.flaw = flaws[index],
          .type = ToString(tensor),
          .element = Coordinates(tensor.shape(), index),
          .count = count};
}

}  // namespace

OriginTracker::OriginTracker(const Plan& plan, std::span<Tensor> slots, const Evaluator& evaluator,
                             std::span<const Plan::Port> flawed_constants)
    : plan_(plan), slots_(slots), evaluator_(evaluator), loops_(plan), taints_(slots.size()) {
  for (const auto& [slot, name] : plan.feeds)
    taints_[slot] = GivenTaint(Origin::Kind::kFed, name, slots[slot]);
  for (const auto& [slot, name] : flawed_constants)
    taints_[slot] = GivenTaint(Origin::Kind::kConstant, name, slots[slot]);
}

void OriginTracker::Before(const Instruction& instruction) {
  moved_ = nullptr;
  if (instruction.opcode == Opcode::kKernel) return BeforeKernel(instruction);
  for (const Operand& input : instruction.inputs) {
    if (!slots_[input.slot].has_value()) continue;  // An arm of a Merge that was not taken.
    moved_ = taints_[input.slot];
    const auto* variable = ObjectOf<Variable>(slots_[input.slot]);
    if (instruction.opcode == Opcode::kDeref && variable != nullptr)
      moved_ = VariableTaint(*variable, variable->Read().value_or(Tensor()));
    break;
  }
}

void OriginTracker::After(const Instruction& instruction) {
  if (instruction.opcode == Opcode::kKernel) {
    AfterKernel(instruction);
    inputs_.clear();
  } else {
    writes_.clear();
    if (instruction.num_outputs > 0) taints_[instruction.output] = std::move(moved_);
  }
  for (const int32_t slot : instruction.releases) taints_[slot] = nullptr;
}

void OriginTracker::EndIteration(const Instruction& end, bool repeats) {
  loops_.EndIteration(end, repeats);
  for (const auto& [next, current] : end.carries) taints_[current] = std::move(taints_[next]);
}

// Holding each input keeps the kernel from overwriting it. Holding a list would have it copied.
void OriginTracker::BeforeKernel(const Instruction& instruction) {
  const OpSchema& op = *instruction.step->call.op;
  handles_.assign(instruction.inputs.size(), {});
  inputs_.assign(instruction.inputs.size(), {});
  writes_.clear();
  for (size_t i = 0; i < inputs_.size(); ++i) {
    const int32_t slot = instruction.inputs[i].slot;
    const Tensor& input = slots_[slot];
    if (!kHandles.contains(input.dtype())) inputs_[i] = {input, taints_[slot]};
    if (ObjectOf<Object>(input) == nullptr) continue;
    handles_[i] = input.scalar<ObjectPtr>();
    const auto variable = std::dynamic_pointer_cast<Variable>(input.scalar<ObjectPtr>());
    if (variable == nullptr) {
      inputs_[i].taint = held_.Summary(handles_[i]);
    } else if (op.Is(kWritesState)) {
      Tensor before = variable->Read().value_or(Tensor());
      if (before.has_value() && variable->kind() == Variable::Kind::kReference)
        before = before.Clone();
      writes_.push_back({variable, before});
      if (!IsAssignment(op)) inputs_[i] = {before, VariableTaint(*variable, before)};
    } else if (op.Is(kReadsState)) {
      const Tensor value = variable->Read().value_or(Tensor());
      inputs_[i] = {value, VariableTaint(*variable, value)};
    }
  }
}

void OriginTracker::AfterKernel(const Instruction& instruction) {
  const OpCall& call = instruction.step->call;
  const auto outputs = slots_.subspan(instruction.output, instruction.num_outputs);
  bool is_flawed = false;
  for (int port = 0; port < instruction.num_outputs; ++port) {
    const int32_t slot = instruction.output + port;
    if (call.op->Is(kForwards) || call.op->Is(kReadsVariable)) {
      taints_[slot] = inputs_[port].value.has_value() ? inputs_[port].taint : nullptr;
    } else {
      taints_[slot] = HoldsReadNumbers(instruction, port)
                          ? TraceResult(instruction, port, outputs[port], Cat("output ", port))
                          : nullptr;
    }
    is_flawed |= taints_[slot] != nullptr;
  }
  for (Write& write : writes_) {
    const Variable& variable = *write.variable;
    write.taint =
        TraceResult(instruction, 0, variable.Read().value_or(Tensor()), variable.Describe());
    variable_taints_[&variable] = write.taint;
  }
  const auto is_handle = [](const Tensor& output) { return kHandles.contains(output.dtype()); };
  const bool may_store = call.op->Is(kStateful) || std::ranges::any_of(outputs, is_handle);
  if (may_store && writes_.empty() && !call.op->Is(kReadsVariable))
    held_.Store(handles_, inputs_, outputs);
  if (!may_store && !is_flawed && !call.op->Is(kShapeOnly)) NoteMasking(instruction);
}

TaintPtr OriginTracker::TraceResult(const Instruction& instruction, int port, const Tensor& result,
                                    const std::string& label) {
  const std::vector<Flaw> flaws = FindFlaws(result);
  if (flaws.empty()) return nullptr;
  for (const std::weak_ptr<Object>& handle : handles_) {
    if (TaintPtr item = held_.FindItem(handle, result)) return item;
  }
  for (TaintedValue& input : inputs_) {
    input.value = input.value.OnHost();
    // A read of a reference variable changes with it, unseen.
    const int index = static_cast<int>(&input - inputs_.data());
    if (input.taint != nullptr || IsReserveSpace(instruction.step->call.input_arg(index))) continue;
    input.taint =
        GivenTaint(Origin::Kind::kStored, NameOfSlot(instruction.inputs[index].slot), input.value);
  }
  const FlawedResult flawed{instruction.step->call, port, result.shape(), flaws};
  return TraceFlaws(flawed, inputs_, evaluator_, [&](int64_t index, int64_t count) {
    Origin origin = FlawAt(result, flaws, index, count);
    origin.output = label;
    return NodeWitness(instruction, std::move(origin), result, index);
  });
}

std::shared_ptr<Witness> OriginTracker::NodeWitness(const Instruction& instruction, Origin origin,
                                                    const Tensor& result, int64_t index) {
  const Step& step = *instruction.step;
  const auto is_inexact = [](const TaintedValue& input) {
    return kInexact.contains(input.value.dtype());
  };
  if (step.call.op->Is(kStateful) && std::ranges::none_of(inputs_, is_inexact))
    origin.kind = Origin::Kind::kStored;
  origin.node = step.call.name;
  origin.op = step.source_op;
  origin.description = step.description;
  origin.device = ToString(step.device->name());
  origin.iterations = loops_.Around(instruction);
  const bool is_by_element = WorksByElement(step.call, inputs_, result.shape());
  std::vector<Tensor> values;
  for (size_t i = 0; i < inputs_.size(); ++i) {
    const Tensor& value = inputs_[i].value;
    const ObjectPtr object = handles_[i].lock();
    const auto* variable = dynamic_cast<const Variable*>(object.get());
    InputValue& input = origin.inputs.emplace_back();
    input.name = variable != nullptr ? variable->name() : NameOfSlot(instruction.inputs[i].slot);
    input.type = value.has_value()   ? ToString(value)
                 : object != nullptr ? object->Describe()
                                     : "a handle";
    values.push_back(value.has_value() ? value.Clone() : Tensor());
    if (!(kNumbers | DType::kBool).contains(value.dtype())) continue;
    input.range = RangeText(value);
    if (is_by_element)
      input.value = ElementText(value, BroadcastIndex(value.shape(), result.shape(), index));
  }
  std::shared_ptr<Witness> witness = AddWitness(std::move(origin));
  witness->inputs = std::move(values);
  return witness;
}

TaintPtr OriginTracker::GivenTaint(Origin::Kind kind, const std::string& name,
                                   const Tensor& value) {
  const std::vector<Flaw> flaws = FindFlaws(value);
  if (flaws.empty()) return nullptr;
  return NewTaint(flaws, [&](int64_t index, int64_t count) {
    Origin origin = FlawAt(value, flaws, index, count);
    origin.kind = kind;
    origin.node = name;
    return AddWitness(std::move(origin));
  });
}

TaintPtr OriginTracker::VariableTaint(const Variable& variable, const Tensor& value) {
  const auto [entry, is_new] = variable_taints_.try_emplace(&variable);
  if (is_new) entry->second = GivenTaint(Origin::Kind::kVariable, variable.name(), value);
  return entry->second;
}

std::shared_ptr<Witness> OriginTracker::AddWitness(Origin origin) {
  if (origin_of_node_.try_emplace(origin.node, origins_.size()).second) origins_.push_back(origin);
  return std::make_shared<Witness>(Witness{std::move(origin), witnesses_++});
}

void OriginTracker::NoteMasking(const Instruction& instruction) {
  for (const auto& [value, taint] : inputs_) {
    if (taint == nullptr || !value.has_value()) continue;
    for (const Source& source : taint->sources) {
      std::string& masked_by = origins_[origin_of_node_.at(source.witness->origin.node)].masked_by;
      if (masked_by.empty()) masked_by = instruction.step->call.name;
    }
  }
}

const std::string& OriginTracker::NameOfSlot(int32_t slot) {
  if (!slot_names_.empty()) return slot_names_[slot];
  slot_names_.resize(slots_.size());
  for (const auto* ports : {&plan_.feeds, &plan_.constant_names}) {
    for (const Plan::Port& port : *ports) slot_names_[port.slot] = port.name;
  }
  for (const Instruction& instruction : plan_.instructions) {
    for (int port = 0; port < instruction.num_outputs; ++port) {
      const std::string& node = instruction.step->call.name;
      slot_names_[instruction.output + port] = port == 0 ? node : Cat(node, ":", port);
    }
  }
  return slot_names_[slot];
}

}  // namespace thaw::impl
