#include "runtime/memory/dry_kernel.h"

#include <algorithm>

#include "core/convert.h"
#include "core/shape_context.h"
#include "runtime/memory/guess_sizes.h"
#include "runtime/memory/stand_in.h"

namespace thaw::impl {
namespace {

class DryKernel {
 public:
  DryKernel(const Instruction& instruction, DryState& state)
      : instruction_(instruction),
        step_(*instruction.step),
        call_(step_.call),
        kernel_(static_cast<const StandInKernel&>(*instruction.kernel)),
        state_(state),
        device_(state.Twin(step_.device)),
        outputs_(state.slots.data() + instruction.output, instruction.num_outputs) {}

  Status Run() {
    const bool has_state = call_.op->Is(kReadsState) || call_.op->Is(kWritesState);
    SurveyInputs(has_state);
    if (call_.op->Is(kReadsVariable) && variable_value_.has_value()) {
      outputs_[0] = variable_value_;
      return OkStatus();
    }
    if (call_.op->name == "VariableShape" && variable_value_.has_value()) {
      outputs_[0] = FromDims(shapes_[0], call_.output_types[0]);
      return OkStatus();
    }
    hidden_ = HiddenByKernel();
    if (!has_state && kernel_.has_handles() && CanRunOnPhantoms() && TryKernel(false))
      return Finish();

    ShapeContext context(call_, std::move(facts_));
    if (call_.op->shape_function != nullptr) {
      NoteFailure(Catching([&] { return call_.op->shape_function(context); }));
    }
    THAW_RETURN_IF_ERROR(failure_);
    if (!call_.op->Is(kStateful)) {
      if (CanBeComputed(context.outputs()) && TryKernel(true)) return Finish();
      if (!kernel_.has_handles() && CanRunOnPhantoms() && TryKernel(false)) return Finish();
      THAW_RETURN_IF_ERROR(failure_);
    }
    if (!SetDecidedResult()) {
      for (int i = 0; i < instruction_.num_outputs; ++i) SetOutput(i, context.outputs()[i]);
    }
    return Finish();
  }

 private:
  int num_inputs() const { return static_cast<int>(instruction_.inputs.size()); }
  Tensor& input(int index) const { return state_.slots[instruction_.inputs[index].slot]; }
  KernelContext Context(Tensor* slots, std::span<const Operand> operands,
                        Device* const* output_memory = nullptr) const {
    return {call_, device_, state_.session, slots, operands, outputs_.data(), output_memory};
  }

  void SurveyInputs(bool has_state) {
    for (int i = 0; i < num_inputs(); ++i) {
      const Tensor& tensor = input(i);
      const Variable* variable = ObjectOf<Variable>(tensor);
      TensorFacts& facts = facts_.emplace_back(TensorFacts{tensor.shape()});
      if (variable != nullptr && has_state) {
        const Tensor value = state_.residents->ValueOf(*variable, device_);
        facts.shape = value.shape();
        if (i == 0) variable_value_ = value;
        if (i > 0 && call_.op->Is(kWritesState)) state_.residents->MarkOptimizerState(*variable);
      } else if (IsKnown(tensor) && !kHandles.contains(tensor.dtype())) {
        facts.value = tensor;
      }
      shapes_.push_back(facts.shape.dims());
    }
  }

  // A kernel's scratch allows for packing its weights on each run, which a constant is spared.
  HiddenBytes HiddenByKernel() {
    HiddenBytes hidden;
    if (const HiddenBytesFunction function = kernel_.real().hidden_bytes)
      hidden = function(call_, shapes_, device_.pool().size());
    PackedWeights packed;
    const auto* packer = dynamic_cast<const PackingKernel*>(kernel_.cpu_kernel());
    if (packer != nullptr && kernel_.real().device == kCpu) {
      packed = packer->ForecastPacking(Context(state_.slots.data(), instruction_.inputs));
    }
    for (int i = 0; i < num_inputs(); ++i) {
      if (i == packed.input && state_.residents->NotePacked(input(i), call_.name, packed.bytes)) {
        hidden.scratch -= std::min(hidden.scratch, std::max(packed.bytes, packed.spared_scratch));
      } else {
        state_.residents->NoteRead(input(i), call_.name);
      }
    }
    return hidden;
  }

  bool CanBeComputed(const std::vector<TensorFacts>& results) const {
    for (int i = 0; i < num_inputs(); ++i) {
      if (!IsKnown(input(i)) || !IsWorthKnowing(input(i).dtype(), input(i).size())) return false;
      if (input(i).dtype() == DType::kVariant) return false;  // It may hold phantoms.
    }
    for (int i = 0; i < std::ssize(results); ++i) {
      const PartialShape& shape = results[i].shape;
      if (shape.is_complete() && !kHandles.contains(call_.output_types[i]) &&
          !call_.output_arg(i).is_ref &&
          !IsWorthKnowing(call_.output_types[i], shape.dims().num_elements())) {
        return false;
      }
    }
    return true;
  }

  bool IsReadByHost(int index) const {
    return kernel_.portable()->IsOnHost(call_.input_arg(index));
  }

  bool CanRunOnPhantoms() const {
    if (kernel_.portable() == nullptr) return false;
    for (int i = 0; i < num_inputs(); ++i) {
      if (IsReadByHost(i) && !IsKnown(input(i))) return false;
    }
    return true;
  }

  bool TryKernel(bool on_known_values) {
    // A result that a GPU kernel leaves on the host is written by the host.
    std::vector<Device*> output_memory(outputs_.size(), &device_);
    for (int i = 0; i < std::ssize(outputs_) && !on_known_values; ++i) {
      if (kernel_.portable()->IsOnHost(call_.output_arg(i))) output_memory[i] = nullptr;
    }
    std::vector<Tensor> arguments(num_inputs());
    std::vector<Operand> operands;
    for (int i = 0; i < num_inputs(); ++i) {
      operands.push_back({i, true});
      arguments[i] = Argument(i, on_known_values);
    }
    KernelContext context = Context(arguments.data(), operands, output_memory.data());
    device_.ChargeTo(&call_.name);
    device_.MakeKnownTensors(on_known_values);
    const Status status = Catching([&] { return kernel_.Run(context); });
    device_.MakeKnownTensors(false);
    if (status.ok()) return true;
    for (Tensor& output : outputs_) output.Reset();
    if (!instruction_.reads_strings && absl::IsInvalidArgument(status)) NoteFailure(status);
    return false;
  }

  // A kernel expects all that it does not read on the host to be on its device. The items of a
  // container may be anywhere, and so stay known.
  Tensor Argument(int index, bool on_known_values) {
    Tensor& tensor = input(index);
    if (const auto* variable = ObjectOf<Variable>(tensor);
        variable && tensor.dtype() == DType::kRef)
      return on_known_values ? tensor : state_.residents->ValueOf(*variable, device_);
    if (!on_known_values && !kernel_.has_handles() && IsKnown(tensor) &&
        kPlain.contains(tensor.dtype()) && !IsReadByHost(index)) {
      device_.ChargeTo(nullptr);
      return device_.Phantom(tensor.dtype(), tensor.shape());
    }
    return instruction_.inputs[index].is_last_use ? std::move(tensor) : tensor;
  }

  // After a guess, sizes that do not fit together are no fault of the model's.
  void NoteFailure(const Status& status) {
    if (state_.guesses.empty()) failure_.Update(status);
  }

  // A loop that ends "when all are done, or at the limit" so ends at its limit.
  bool SetDecidedResult() {
    const bool is_or = call_.op->name == "LogicalOr";
    if (!is_or && call_.op->name != "LogicalAnd") return false;
    for (int i = 0; i < 2; ++i) {
      const Tensor& side = input(i);
      if (!IsKnown(side) || side.size() == 0 ||
          std::ranges::count(side.values<bool>(), is_or) != side.size()) {
        continue;
      }
      const StatusOr<Shape> shape = BroadcastShapes(shapes_[0], shapes_[1]);
      if (!shape.ok() || !IsWorthKnowing(DType::kBool, shape->num_elements())) return false;
      outputs_[0] = Tensor(DType::kBool, *shape);
      std::ranges::fill(outputs_[0].values<bool>(), is_or);
      return true;
    }
    return false;
  }

  void SetOutput(int index, const TensorFacts& facts) {
    const DType dtype = call_.output_types[index];
    const ArgSchema& arg = call_.output_arg(index);
    PhantomDevice& memory = state_.MemoryOfOutput(step_, index);
    Tensor& output = outputs_[index];
    if (arg.is_ref && num_inputs() > 0) {
      output = input(0);
    } else if (kHandles.contains(dtype)) {
      if (kernel_.portable() != nullptr)
        state_.NoteGuess(step_, "what it holds depends on values; left it out");
      output = Tensor::Handle(dtype, nullptr);
    } else if (facts.value.has_value() && !facts.is_partial) {
      output = facts.value;
    } else if (facts.shape.is_complete()) {
      if (SharesAnInput(index, facts.shape.dims())) return;
      memory.ChargeTo(&call_.name);
      output = memory.Phantom(dtype, facts.shape.dims());
    } else if (arg.name.find("reserve") != std::string::npos) {
      memory.ChargeTo(&call_.name, MemoryUse::kReserveSpace, hidden_.is_estimate);
      const auto width = static_cast<int64_t>(SizeOf(dtype));
      output = memory.Phantom(dtype, {std::exchange(hidden_.kept, 0) / width});
    } else {
      const auto [shape, how] = GuessShape(call_, shapes_, index, facts.shape);
      state_.NoteGuess(step_, Cat("its size depends on values; ", how));
      memory.ChargeTo(&call_.name, MemoryUse::kActivations, /*is_estimate=*/true);
      output = memory.Phantom(dtype, shape);
    }
  }

  // A sum over no axis is its input. Light ops overwrite an input that nothing else needs, and
  // products do so with the residual that follows their two operands. Only a chain of light ops
  // does so for each output.
  bool SharesAnInput(int index, const Shape& shape) {
    const bool is_chain = call_.op->name == "_ElementwiseChain";
    if (index > 0 && !is_chain) return false;
    const bool is_reduction = call_.attrs.Has("keep_dims") || call_.op->name == "_SumTo";
    const bool is_product = call_.op->flops != nullptr;
    if (is_product && instruction_.num_outputs > 1) return false;
    for (int i = is_product ? 2 : 0; i < num_inputs(); ++i) {
      const Tensor& tensor = input(i);
      if (IsKnown(tensor) || tensor.dtype() != call_.output_types[0]) continue;
      const bool is_running_sum =
          !is_product && !is_chain && !call_.input_arg(i).count_attr.empty();
      if (i > 0 && is_running_sum) break;
      const bool can_share = is_reduction
                                 ? i == 0 && tensor.size() == shape.num_elements()
                                 : tensor.shape() == shape && instruction_.inputs[i].is_last_use &&
                                       tensor.is_exclusive();
      if (!can_share) continue;
      outputs_[index] = tensor.Reshaped(shape);
      return true;
    }
    return false;
  }

  Status Finish() {
    for (int i = 0; i < instruction_.num_outputs; ++i) {
      PhantomDevice& memory = state_.MemoryOfOutput(step_, i);
      if (IsKnown(outputs_[i]) || outputs_[i].device() == &memory) continue;
      memory.ChargeTo(&call_.name);
      outputs_[i] = memory.CopyOf(outputs_[i]);
    }
    if (const int64_t bytes = hidden_.scratch + hidden_.kept; bytes > 0) {
      device_.ChargeTo(&call_.name, MemoryUse::kWorkspace, hidden_.is_estimate);
      device_.Phantom(DType::kUint8, {bytes}).Reset();
    }
    return OkStatus();
  }

  const Instruction& instruction_;
  const Step& step_;
  const OpCall& call_;
  const StandInKernel& kernel_;
  DryState& state_;
  PhantomDevice& device_;
  std::span<Tensor> outputs_;

  std::vector<TensorFacts> facts_;
  std::vector<Shape> shapes_;
  Tensor variable_value_;
  HiddenBytes hidden_;
  Status failure_;
};

}  // namespace

Status DryRunKernel(const Instruction& instruction, DryState& state) {
  return DryKernel(instruction, state).Run();
}

}  // namespace thaw::impl
