// The native half of thaw/_kernels.py. It holds no function of the user's, only names, so a plan
// can be destroyed on any thread and at any time.
#include <algorithm>

#include "api/internal/exchange.h"
#include "api/internal/extensions.h"
#include "core/gradient.h"
#include "core/shape_context.h"
#include "core/signature.h"
#include "python_stub/arrays.h"
#include "python_stub/bindings.h"
#include "runtime/plan_epoch.h"

namespace thaw::impl {
namespace {

bool IsListArg(const ArgSchema& arg, const Attrs& attrs) {
  return !arg.count_attr.empty() || (!arg.type_attr.empty() && attrs.Get(arg.type_attr).is_list());
}

// An item for each argument: `item(i)` of its one tensor, or a list of those.
nb::list ByArgument(const std::vector<ArgSchema>& args, const Attrs& attrs,
                    absl::FunctionRef<nb::object(int)> item) {
  nb::list grouped;
  int index = 0;
  for (const ArgSchema& arg : args) {
    nb::list items;
    for (int left = ArgCount(arg, attrs); left > 0; --left) items.append(item(index++));
    grouped.append(IsListArg(arg, attrs) ? nb::object(items) : nb::object(items[0]));
  }
  return grouped;
}

nb::dict AttrsOfCall(const OpCall& call) {
  nb::dict attrs;
  for (const AttrSchema& schema : call.op->attrs) {
    const Attr& attr = call.attrs.Get(schema.name);
    attrs[ToPython(schema.name)] = attr.kind() == AttrKind::kTensor && !attr.is_list()
                                       ? ResultToPython(attr.get<Tensor>().Clone(), schema.name)
                                       : AttrToPython(attr);
  }
  return attrs;
}

Status StatusNamed(std::string_view code_name, std::string_view message) {
  for (int number = 1; number <= static_cast<int>(StatusCode::kUnauthenticated); ++number) {
    const auto code = static_cast<StatusCode>(number);
    if (absl::StatusCodeToString(code) == code_name) return MakeError(code, {TextPiece(message)});
  }
  return MakeError(StatusCode::kUnknown, {TextPiece(message)});
}

// One of the user's functions, which `dispatch` finds by its source and role.
struct PythonFunction {
  // Needs the GIL. Gives an item for each output tensor.
  StatusOr<nb::list> Call(const OpCall& call, absl::FunctionRef<nb::object(int)> input) const {
    const auto describe_output = [&](int i) {
      return nb::make_tuple(ToPython(call.output_arg(i).name),
                            ToPython(ToString(ExchangeType(call.output_types[i]))));
    };
    const nb::tuple args = nb::make_tuple(
        ToPython(source), ToPython(role), ByArgument(call.op->inputs, call.attrs, input),
        AttrsOfCall(call), ByArgument(call.op->outputs, call.attrs, describe_output));
    const nb::object answer = nb::steal(
        SleepIfPythonExits([&] { return PyObject_CallObject(dispatch.ptr(), args.ptr()); }));
    if (!answer.is_valid()) throw nb::python_error();
    if (nb::isinstance<nb::list>(answer)) return nb::borrow<nb::list>(answer);
    return StatusNamed(TextOf(answer.attr("code"), "a code"), MessageText(answer));
  }

  nb::handle dispatch;  // Never freed.
  std::string source;
  std::string_view role;
};

class PythonKernel final : public Kernel {
 public:
  explicit PythonKernel(PythonFunction function) : function_(std::move(function)) {}

  Status Run(KernelContext& context) const override {
    // The function may run this very session, or wait for a thread that does. A node that
    // cannot be folded simply stays in the plan.
    if (CompilingScope::IsActive()) return FailedPrecondition("Python is not called to compile");
    for (int i = 0; i < context.num_inputs(); ++i) {
      THAW_REQUIRE(!kHandles.contains(context.input(i).dtype()), "input ", i, " is a ",
                   context.input(i).dtype(), " handle, which a Python function cannot take");
    }
    return WithGil([&] { return Catching([&] { return RunWithGil(context); }); });
  }

 private:
  Status RunWithGil(KernelContext& context) const {
    const OpCall& call = context.call();
    const auto copy_of_input = [&](int i) {
      return ResultToPython(context.input(i).Clone(), call.input_arg(i).name);
    };
    THAW_ASSIGN_OR_RETURN(const nb::list outputs, function_.Call(call, copy_of_input));
    for (int i = 0; i < context.num_outputs(); ++i) {
      nb::object value = outputs[i];
      context.SetOutput(
          i, FeedFromPython(value, context.output_type(i), call.output_arg(i).name).Retained());
    }
    return OkStatus();
  }

  PythonFunction function_;
};

Status InferShapesWithGil(const PythonFunction& function, ShapeContext& context) {
  THAW_ASSIGN_OR_RETURN(const nb::list shapes, function.Call(context.call(), [&](int i) {
    return ToPython(context.input(i));
  }));
  for (int i = 0; i < context.num_outputs(); ++i) {
    const nb::object sizes = shapes[i];
    if (sizes.is_none()) continue;
    Shape dims;
    for (nb::handle size : sizes) dims.push_back(nb::cast<int64_t>(size));
    context.Set(i, dims);
  }
  return OkStatus();
}

ExtensionKernel KernelCalling(const PythonFunction& function, const std::string& op) {
  return {.def = {.op = op,
                  .factory = [function] { return std::make_unique<PythonKernel>(function); }}};
}

std::string GradientOpName(std::string_view op) { return Cat("_", op, "Grad"); }

// Takes the inputs, the outputs and their gradients, and gives the gradients of the inputs.
OpSchema GradientOpOf(const OpSchema& op) {
  OpSchema gradient{.name = GradientOpName(op.name), .inputs = op.inputs, .attrs = op.attrs};
  const auto add = [](std::string_view prefix, const auto& from, std::vector<ArgSchema>& to) {
    for (const ArgSchema& arg : from) to.emplace_back(arg).name = Cat(prefix, arg.name);
  };
  add("result ", op.outputs, gradient.inputs);
  add("gradient of result ", op.outputs, gradient.inputs);
  add("gradient of ", op.inputs, gradient.outputs);
  gradient.traits = op.traits == kPure ? kPure : kStateful;
  return gradient;
}

Status AddPythonGradientOp(GradientContext& context) {
  if (context.attrs().Has(kLacksGradientAttr)) {
    return NotFound("it has no gradient: give thaw.bind_py_func one");
  }
  std::vector<Term> terms;
  terms.reserve(context.num_inputs() + 2 * context.num_outputs());
  for (int i = 0; i < context.num_inputs(); ++i) terms.push_back(context.input(i));
  for (int i = 0; i < context.num_outputs(); ++i) terms.push_back(context.output(i));
  for (int i = 0; i < context.num_outputs(); ++i) terms.push_back(context.gradient(i));
  const std::vector<Term> gradients =
      context.Ops(GradientOpName(context.call().op->name), std::move(terms), context.attrs());
  for (int i = 0; i < context.num_inputs(); ++i) context.Set(i, gradients[i]);
  return OkStatus();
}

void CheckTakesOnlyArrays(const OpSchema& op) {
  const auto is_handle = [](const ArgSchema& arg) {
    return arg.is_ref || (arg.dtype != DType::kInvalid && kHandles.contains(arg.dtype));
  };
  if (op.Is(kReadsState) || op.Is(kWritesState) || std::ranges::any_of(op.inputs, is_handle) ||
      std::ranges::any_of(op.outputs, is_handle)) {
    Check(InvalidArgument(op.name, " works on variables or other handles, and a Python function ",
                          "can take and give only arrays"));
  }
}

void Install(Extension extension) {
  extension.replaces_namesake = true;
  Check(WithoutGil([&] { return AddExtension(std::move(extension)); }));
}

void DefinePythonOp(nb::handle dispatch, nb::handle source, nb::handle signature, nb::handle attrs,
                    bool is_stateful, bool has_shape, bool has_gradient) {
  Extension extension{.source = std::string(TextOf(source, "the source"))};
  const auto function = [&](std::string_view role) {
    return PythonFunction{dispatch.inc_ref(), extension.source, role};
  };
  ExtensionOp op{.schema = {.traits = is_stateful ? kSideEffect : kPure}};
  Check(ParseSignature(TextOf(signature, "the signature"), op.schema));
  if (const std::string_view text = TextOf(attrs, "attrs"); !text.empty()) {
    Check(ParseAttrs(text, op.schema));
  }
  CheckTakesOnlyArrays(op.schema);
  if (has_shape) {
    op.shape = [shape = function("shape")](ShapeContext& context) {
      if (CompilingScope::IsActive()) return OkStatus();  // As for a kernel.
      return WithGil([&] { return Catching([&] { return InferShapesWithGil(shape, context); }); });
    };
  }
  extension.ops.push_back(op);
  extension.kernels.push_back(KernelCalling(function("kernel"), op.schema.name));
  if (has_gradient) {
    const OpSchema gradient = GradientOpOf(op.schema);
    extension.ops.push_back({.schema = gradient});
    extension.kernels.push_back(KernelCalling(function("gradient"), gradient.name));
    extension.gradients.push_back({op.schema.name, AddPythonGradientOp});
  }
  Install(std::move(extension));
}

void DefinePythonKernel(nb::handle dispatch, nb::handle source, nb::handle op_name,
                        nb::handle types, int priority) {
  Extension extension{.source = std::string(TextOf(source, "the source"))};
  const std::string name(TextOf(op_name, "the op's name"));
  const auto registry = Unwrap(CurrentRegistry());
  if (const OpSchema* op = registry->FindOp(name)) CheckTakesOnlyArrays(*op);
  ExtensionKernel kernel = KernelCalling({dispatch.inc_ref(), extension.source, "kernel"}, name);
  kernel.def.priority = priority;
  OpSchema constraints;
  if (const std::string_view text = TextOf(types, "types"); !text.empty()) {
    Check(ParseAttrs(text, constraints));
  }
  for (const AttrSchema& attr : constraints.attrs) {
    if (attr.kind != AttrKind::kType) Check(InvalidArgument("'", attr.name, "' needs dtypes"));
    kernel.def.constraints.push_back({attr.name, attr.allowed_types});
  }
  extension.kernels.push_back(std::move(kernel));
  Install(std::move(extension));
}

}  // namespace

void BindPythonKernels(nb::module_& module) {
  using nb::arg;
  module.def("define_op", DefinePythonOp, arg(), arg(), arg(), arg().none(), arg(), arg(), arg());
  module.def("define_kernel", DefinePythonKernel, arg(), arg(), arg().none(), arg().none(), arg());
  module.def("undefine", [](nb::handle source) {
    Install({.source = std::string(TextOf(source, "the source"))});
  });
  module.def("outdate_plans", OutdatePlans);
}

}  // namespace thaw::impl
