#include "tests/fuzz/ops/editor.h"

#include "core/convert.h"
#include "tests/fuzz/ops/values.h"

namespace thaw::impl::fuzz {
namespace {

constexpr int kMostTensorsInArgument = 20;

// Its methods throw StatusError for a change that cannot be made.
class Editor {
 public:
  Editor(Program& program, Choices& choices, std::span<const OpSchema* const> ops)
      : program_(program), choices_(choices), ops_(ops) {}

  void Edit() {
    using E = Editor;
    const auto edit =
        Values().empty()
            ? choices_.OneOf({&E::AddStep, program_.empty() ? &E::AddStep : &E::ChangeAttr})
            : choices_.OneOf({&E::ChangeElements, &E::ChangeElements, &E::ChangeElements,
                              &E::ChangeElements, &E::ChangeAttr, &E::ChangeAttr, &E::ChangeAttr,
                              &E::ChangeSize, &E::ChangeSize, &E::ChangeSize, &E::ChangeAxis,
                              &E::ChangeAxis, &E::ChangeShape, &E::ChangeDType, &E::Rewire,
                              &E::AddStep});
    (this->*edit)();
    for (Step& step : program_) FitInputs(step);
  }

 private:
  std::vector<Tensor*> Values() {
    std::vector<Tensor*> values;
    for (Step& step : program_) {
      for (std::vector<Input>& inputs : step.arguments) {
        for (Input& input : inputs) {
          if (input.value.has_value()) values.push_back(&input.value);
        }
      }
    }
    return values;
  }

  Tensor& AnyValue() {
    const std::vector<Tensor*> values = Values();
    return *choices_.From(values);
  }

  void ChangeElements() {
    Tensor& value = AnyValue();
    value = WithOtherElements(choices_, value);
  }

  // Changes one size wherever it stands, or in some of those places: in shapes, and in the short
  // lists of integers that spell shapes.
  void ChangeSize() {
    const Shape example = AnyValue().shape();
    if (example.rank() == 0) return;
    const int64_t old = example[static_cast<int>(choices_.Below(example.rank()))];
    const int64_t size = NewSize(example);
    const int spared = choices_.OneOf({1000, 1000, 4, 2});
    const bool in_lists = choices_.OneIn(2);
    Choices places = choices_.Branch();
    const auto change = [&](Shape sizes) {
      for (int64_t& each : sizes) each = each == old && !places.OneIn(spared) ? size : each;
      return sizes;
    };
    for (Tensor* value : Values()) {
      const bool is_list =
          kIndices.contains(value->dtype()) && value->rank() <= 1 && value->size() <= 5;
      if (is_list && in_lists) {
        *value = FromDims(change(ToDims(*value)), value->dtype()).Reshaped(value->shape());
      } else if (!is_list || places.OneIn(2)) {
        *value = Resized(*value, change(value->shape()));
      }
    }
  }

  // Changes one axis, such as the batch or the channels, of all the tensors that seem to share it.
  void ChangeAxis() {
    const Shape example = AnyValue().shape();
    if (example.rank() == 0) return;
    const auto axis = static_cast<int>(choices_.Below(example.rank()));
    const int64_t size = NewSize(example);
    const bool from_end = choices_.OneIn(2);
    const bool needs_rank = choices_.OneIn(2);
    for (Tensor* value : Values()) {
      Shape shape = value->shape();
      if (kIndices.contains(value->dtype()) && shape == Shape{example.rank()} &&
          IntAt(*value, axis) == example[axis]) {
        Shape spelled = ToDims(*value);
        spelled[axis] = size;
        *value = FromDims(spelled, value->dtype());
        continue;
      }
      const int own = from_end ? axis + shape.rank() - example.rank() : axis;
      if (own < 0 || own >= shape.rank() || shape[own] != example[axis]) continue;
      if (needs_rank && shape.rank() != example.rank()) continue;
      shape[own] = size;
      *value = Resized(*value, shape);
    }
  }

  int64_t NewSize(const Shape& shape) {
    return shape.num_elements() == 0 && choices_.OneIn(2) ? HugeSize(choices_) : AnySize(choices_);
  }

  // Of one tensor, or of all that have its shape.
  void ChangeShape() {
    Tensor& chosen = AnyValue();
    const Shape old = chosen.shape();
    Shape shape = old;
    const auto axis = static_cast<int>(choices_.Below(old.rank() + 1));
    if (choices_.OneIn(3)) {
      shape = AnyShape(choices_);
    } else if (axis == old.rank() || choices_.OneIn(3)) {
      shape.Insert(axis, AnySize(choices_));
    } else if (choices_.OneIn(2)) {
      shape.Erase(axis);
    } else {
      shape[axis] = NewSize(old);
    }
    const bool is_alone = choices_.OneIn(2);
    for (Tensor* value : Values()) {
      if (is_alone ? value == &chosen : value->shape() == old) *value = Resized(*value, shape);
    }
  }

  void ChangeAttr() {
    OpCall& call = choices_.From(program_).call;
    if (call.op->attrs.empty()) return;
    const AttrSchema* schema = &choices_.From(call.op->attrs);
    if (schema->kind == AttrKind::kType) schema = &choices_.From(call.op->attrs);
    call.attrs.Set(schema->name, AnyAttr(choices_, *schema, call.attrs.Find(schema->name)));
  }

  // In every step that has it, so that they still fit together.
  void ChangeDType() {
    const DType old = AnyValue().dtype();
    std::optional<Attr> dtype;
    for (auto& [call, arguments] : program_) {
      for (const AttrSchema& schema : call.op->attrs) {
        if (schema.kind != AttrKind::kType || schema.is_list) continue;
        if (call.attrs.Type(schema.name) != old) continue;
        if (!dtype) dtype = AnyAttr(choices_, schema, nullptr);
        if (schema.allowed_types.contains(dtype->get<DType>())) call.attrs.Set(schema.name, *dtype);
      }
    }
  }

  void Rewire() {
    Step& step = choices_.From(program_);
    if (step.arguments.empty()) return;
    std::vector<Input>& inputs = choices_.From(step.arguments);
    if (inputs.empty()) return;
    Input& input = choices_.From(inputs);
    const std::vector<Input> outputs = OutputsBefore(step, DTypeOf(input));
    input = outputs.empty() ? Input{AnyValue()} : choices_.From(outputs);
  }

  // An op that passes fuse with what comes before it, one that takes its handle, or any.
  const OpSchema* NextOp() {
    std::vector<const OpSchema*> fitting;
    if (!program_.empty() && !choices_.OneIn(3)) {
      const auto follower = choices_.OneOf<std::string_view>(
          {"BiasAdd", "AddV2", "Mul", "Sub", "Relu", "Relu6", "Minimum", "Tanh", "Sigmoid", "Sum",
           "FusedBatchNormV3", "DepthwiseConv2dNative", "Reshape", "Shape"});
      const std::string_view family = std::string_view(program_.back().call.op->name).substr(0, 8);
      const bool has_handles = std::ranges::any_of(program_, [](const Step& step) {
        return std::ranges::any_of(step.call.output_types,
                                   [](DType dtype) { return kHandles.contains(dtype); });
      });
      for (const OpSchema* op : ops_) {
        if (has_handles ? op->name.starts_with(family) : op->name == follower)
          fitting.push_back(op);
      }
    }
    return fitting.empty() ? choices_.From(ops_) : choices_.From(fitting);
  }

  void AddStep() {
    const OpSchema& op = *NextOp();
    const std::vector<DType> last =
        program_.empty() ? std::vector<DType>() : program_.back().call.output_types;
    Attrs attrs;
    for (const AttrSchema& schema : op.attrs) {
      if (schema.kind == AttrKind::kType && !schema.is_list && !schema.default_value &&
          !last.empty() && schema.allowed_types.contains(last[0]) && !choices_.OneIn(8)) {
        attrs.Set(schema.name, Attr::Of(last[0]));
      } else if (!schema.default_value || choices_.OneIn(8)) {
        attrs.Set(schema.name, AnyAttr(choices_, schema, nullptr));
      }
    }
    Step step{{.op = &op, .name = Cat("added", program_.size()), .attrs = std::move(attrs)}};
    step.arguments.resize(op.inputs.size());
    program_.push_back(std::move(step));
  }

  DType DTypeOf(const Input& input) const {
    if (input.value.has_value()) return input.value.dtype();
    const std::vector<DType>& dtypes = program_[input.step].call.output_types;
    return input.port < std::ssize(dtypes) ? dtypes[input.port] : DType::kInvalid;
  }

  std::vector<Input> OutputsBefore(const Step& step, DType dtype) const {
    std::vector<Input> outputs;
    for (int i = 0; &program_[i] != &step; ++i) {
      const std::vector<DType>& dtypes = program_[i].call.output_types;
      for (int port = 0; port < std::ssize(dtypes); ++port) {
        if (dtypes[port] == dtype) outputs.push_back({.step = i, .port = port});
      }
    }
    return outputs;
  }

  Input NewInput(const Step& step, DType dtype, bool is_first) {
    const std::vector<Input> outputs = OutputsBefore(step, dtype);
    if (!outputs.empty() && (is_first || choices_.OneIn(4))) {
      return choices_.OneIn(3) ? choices_.From(outputs) : outputs.back();
    }
    // Ops mostly want a scalar, or a shape that goes with that of another input.
    const Shape other = Values().empty() ? AnyShape(choices_) : AnyValue().shape();
    const auto shape = choices_.OneOf<Shape>({other,
                                              other,
                                              other,
                                              {},
                                              {},
                                              {other.rank()},
                                              other.Slice(std::max(other.rank() - 1, 0)),
                                              other.Slice(0, std::min(other.rank(), 1))});
    return {AnyTensor(choices_, dtype, choices_.OneIn(8) ? AnyShape(choices_) : shape)};
  }

  // Gives a step the number and dtypes of inputs that its attributes ask for.
  void FitInputs(Step& step) {
    const OpSchema& op = *step.call.op;
    for (const auto* args : {&op.inputs, &op.outputs}) {
      for (const ArgSchema& arg : *args) {
        const Attr* count = step.call.attrs.Find(arg.count_attr);
        if (count != nullptr && count->get<int64_t>() > kMostTensorsInArgument) {
          throw StatusError(OutOfRange("too many to fuzz"));
        }
      }
    }
    StatusOr<OpCall> call = BindCall(op, step.call.name, step.call.attrs);
    ThrowIfFailed(call.status());
    step.call = *std::move(call);
    int position = 0;
    for (size_t arg = 0; arg < op.inputs.size(); ++arg) {
      std::vector<Input>& inputs = step.arguments[arg];
      const size_t count = ArgCount(op.inputs[arg], step.call.attrs);
      if (inputs.size() > count) inputs.resize(count);
      for (size_t i = 0; i < count; ++i, ++position) {
        const DType dtype = step.call.input_types[position];
        if (i == inputs.size()) {
          inputs.push_back(i > 0 ? Input(inputs[0]) : NewInput(step, dtype, position == 0));
        }
        if (DTypeOf(inputs[i]) == dtype) continue;
        inputs[i] = inputs[i].value.has_value() ? Input{Retyped(inputs[i].value, dtype)}
                                                : NewInput(step, dtype, position == 0);
      }
    }
  }

  Program& program_;
  Choices& choices_;
  std::span<const OpSchema* const> ops_;
};

}  // namespace

std::vector<const OpSchema*> OpsToFuzz(const Registry& registry) {
  std::vector<const OpSchema*> ops;
  for (std::string_view name : registry.OpNames()) {
    const OpSchema* op = registry.FindOp(name);
    if (name.starts_with('_') && op->Is(kHandledByExecutor)) continue;
    if (std::ranges::count(op->attrs, AttrKind::kFunction, &AttrSchema::kind) > 0) continue;
    ops.push_back(op);
  }
  return ops;
}

void Edit(Program& program, Choices& choices, std::span<const OpSchema* const> ops) {
  Program edited = program;
  const Status status = Catching([&] {
    Editor(edited, choices, ops).Edit();
    return OkStatus();
  });
  if (status.ok()) program = std::move(edited);
}

}  // namespace thaw::impl::fuzz
