#include "api/tensorflow/graph.h"

#include "absl/strings/ascii.h"
#include "api/internal/extensions.h"
#include "api/tensorflow/entry_points.h"

namespace thaw::impl::tf {

const Registry& GraphState::registry() {
  auto latest = ValueOf(CurrentRegistry());
  if (registries_.empty() || registries_.back() != latest) registries_.push_back(std::move(latest));
  return *registries_.back();
}

const OpSchema* GraphState::FindOpOrNull(std::string_view name) {
  const OpSchema* op = registry().FindOp(name);
  // The planner's own ops trust their inputs.
  if (op != nullptr && !(name.starts_with('_') && op->Is(kHandledByExecutor))) return op;
  const auto function = library.functions.find(name);
  return function != library.functions.end() ? &function->second.signature : nullptr;
}

const OpSchema& GraphState::FindOp(std::string_view name) {
  const OpSchema* op = FindOpOrNull(name);
  if (op == nullptr)
    Throw(NotFound("thaw has no op '", name, "'.", DidYouMean(name, registry().OpNames())));
  return *op;
}

TF_Operation* GraphState::Find(std::string_view name) const {
  const auto found = by_name_.find(name);
  return found != by_name_.end() ? found->second : nullptr;
}

bool GraphState::HasScope(std::string_view name) const {
  const std::string prefix = Cat(name, "/");
  const auto next = by_name_.lower_bound(prefix);
  return by_name_.contains(name) || (next != by_name_.end() && next->first.starts_with(prefix));
}

std::string GraphState::FreeScope(std::string_view name) const {
  std::string scope(name);
  for (int number = 1; HasScope(scope); ++number) scope = Cat(name, "_", number);
  return scope;
}

TF_Operation& GraphState::Own(const TF_Operation* operation) const {
  Require(operation != nullptr,
          "an operation is null, as TF_GraphOperationByName gives for a name that the graph lacks");
  Require(operation->graph == this, "operation '", operation->def.name,
          "' belongs to another graph");
  return *const_cast<TF_Operation*>(operation);
}

TF_Operation::Output& GraphState::Own(TF_Output output) const {
  constexpr int kMostUnknownOutputs = 1 << 16;
  TF_Operation& operation = Own(output.oper);
  if (operation.call.op == nullptr && output.index >= std::ssize(operation.outputs) &&
      output.index < kMostUnknownOutputs) {
    operation.outputs.resize(output.index + 1);
  }
  if (output.index < 0 || output.index >= std::ssize(operation.outputs)) {
    Throw(OutOfRange("operation '", operation.def.name, "' has ",
                     Count(std::ssize(operation.outputs), "output"), ", so none is numbered ",
                     output.index));
  }
  return operation.outputs[output.index];
}

void GraphState::Bind(TF_Operation& operation) {
  NodeDef& def = operation.def;
  ThrowIfFailed(def.defect);
  operation.call = ValueOf(BindCall(FindOp(def.op), def.name, def.attrs));
  def.attrs = operation.call.attrs;
  for (const DType dtype : operation.call.output_types) operation.outputs.push_back({dtype});
}

Status GraphState::InferShapes(TF_Operation& operation) {
  const OpCall& call = operation.call;
  if (call.op == nullptr || operation.inputs.size() != call.input_types.size()) return OkStatus();
  // A loop's variable may change its shape, and a handle's facts are those of what it points to.
  const bool enters_loop = call.attrs.Has("frame_name") && call.attrs.Has("is_constant") &&
                           !call.attrs.Bool("is_constant");
  const bool is_fed_handle =
      call.op->name == "Placeholder" && kHandles.contains(call.output_types[0]);
  if (enters_loop || is_fed_handle) return OkStatus();
  std::vector<TensorFacts> inputs;
  for (const TF_Output input : operation.inputs) inputs.push_back(Own(input).facts);
  THAW_ASSIGN_OR_RETURN(auto outputs, inference_.Infer(registry(), call, std::move(inputs)));
  for (size_t i = 0; i < std::min(outputs.size(), operation.outputs.size()); ++i)
    operation.outputs[i].facts = std::move(outputs[i]);
  return OkStatus();
}

void GraphState::Adopt(std::vector<std::unique_ptr<TF_Operation>> added) {
  for (std::unique_ptr<TF_Operation>& operation : added) {
    int index = 0;
    for (const TF_Output input : operation->inputs)
      Own(input).consumers.push_back({operation.get(), index++});
    for (TF_Operation* control : operation->controls) control->followers.push_back(operation.get());
    by_name_.emplace(operation->def.name, operation.get());
    operations_.push_back(std::move(operation));
  }
}

TF_Operation* GraphState::Add(TF_Operation operation) {
  CheckNodeName(operation.def.name);
  Require(Find(operation.def.name) == nullptr, "the graph has an operation of that name already");
  operation.graph = this;
  Bind(operation);
  std::vector<DType> types;
  for (const TF_Output input : operation.inputs) types.push_back(Own(input).dtype);
  CheckInputTypes(operation.call, types);
  ThrowIfFailed(InferShapes(operation));
  std::vector<std::unique_ptr<TF_Operation>> added;
  added.push_back(std::make_unique<TF_Operation>(std::move(operation)));
  Adopt(std::move(added));
  return operations_.back().get();
}

void GraphState::CheckFunction(const FunctionDef& function) const {
  const std::string& name = function.signature.name;
  Require(!name.empty(), "a function has no name");
  Require(ValueOf(CurrentRegistry())->FindOp(name) == nullptr, "function '", name,
          "' has the name of an op");
  const auto other = library.functions.find(name);
  Require(
      other == library.functions.end() || EncodeFunction(other->second) == EncodeFunction(function),
      "the graph has another function named '", name, "' already");
}

void GraphState::AddFunction(const FunctionDef& function) {
  CheckFunction(function);
  library.functions.emplace(function.signature.name, function);
}

void GraphState::CopyTo(GraphDef& target) const {
  for (size_t i = target.nodes.size(); i < operations_.size(); ++i)
    target.nodes.push_back(ToNodeDef(*operations_[i]));
  target.functions.insert(library.functions.begin(), library.functions.end());
  target.gradient_functions = library.gradient_functions;
  target.producer = library.producer;
}

std::string NameOf(TF_Output output) { return Cat(output.oper->def.name, ":", output.index); }

NodeDef ToNodeDef(const TF_Operation& operation) {
  NodeDef node = operation.def;
  for (const TF_Output input : operation.inputs)
    node.inputs.push_back(input.index == 0 ? input.oper->def.name : NameOf(input));
  for (const TF_Operation* control : operation.controls)
    node.inputs.push_back("^" + control->def.name);
  return node;
}

bool IsReference(TF_Output output) {
  const OpCall& call = output.oper->call;
  return call.op != nullptr && call.output_arg(output.index).is_ref;
}

void CheckNodeName(std::string_view name) {
  Require(!name.empty() && name.find_first_of(":^") == std::string_view::npos &&
              std::ranges::all_of(name, absl::ascii_isprint),
          "'", name, "' cannot be a name: it must be printable ASCII without ':' or '^'");
}

}  // namespace thaw::impl::tf

namespace {

// thaw's facts about a resource are about its variable, and those about a variant about its items.
PartialShape VisibleShape(const TF_Operation::Output& output) {
  if (output.dtype == DType::kResource) return PartialShape::Scalar();
  return output.dtype == DType::kVariant ? PartialShape() : output.facts.shape;
}

PartialShape StaticShape(TF_Graph* graph, TF_Output output) {
  return Locked(graph, [&](GraphState& state) { return VisibleShape(state.Own(output)); });
}

}  // namespace

TF_Graph* TF_NewGraph(void) { return new TF_Graph; }
void TF_DeleteGraph(TF_Graph* graph) { delete graph; }

TF_Operation* TF_GraphOperationByName(TF_Graph* graph, const char* name) {
  return Checked(nullptr, [&] {
    return Locked(graph, [&](GraphState& state) { return state.Find(Text(name, "the name")); });
  });
}

TF_Operation* TF_GraphNextOperation(TF_Graph* graph, size_t* position) {
  if (graph == nullptr || position == nullptr) return nullptr;
  return Locked(graph, [&](GraphState& state) {
    return *position < state.operations().size() ? state.operations()[(*position)++].get()
                                                 : nullptr;
  });
}

void TF_GraphToGraphDef(TF_Graph* graph, TF_Buffer* graph_def, TF_Status* status) {
  Report(status, [&] {
    GraphDef copy;
    Locked(graph, [&](GraphState& state) { state.CopyTo(copy); });
    Fill(graph_def, EncodeGraph(copy));
  });
}

void TF_GraphGetOpDef(TF_Graph* graph, const char* op_name, TF_Buffer* op_def, TF_Status* status) {
  Report(status, [&] {
    Locked(graph, [&](GraphState& state) {
      Fill(op_def, EncodeOp(state.FindOp(Text(op_name, "the name"))));
    });
  });
}

void TF_GraphVersions(TF_Graph* graph, TF_Buffer* version_def, TF_Status* status) {
  Report(status, [&] {
    Locked(graph,
           [&](GraphState& state) { Fill(version_def, EncodeVersions(state.library.producer)); });
  });
}

int TF_GraphGetTensorNumDims(TF_Graph* graph, TF_Output output, TF_Status* status) {
  return Checked(
      status, [&] { return StaticShape(graph, output).rank(); }, -1);
}

void TF_GraphGetTensorShape(TF_Graph* graph, TF_Output output, int64_t* dims, int num_dims,
                            TF_Status* status) {
  Report(status, [&] {
    const PartialShape shape = StaticShape(graph, output);
    Require(num_dims == shape.rank(), "'", NameOf(output), "' has the shape ", shape,
            ", not one of rank ", num_dims);
    std::ranges::copy(shape.dims(), Items(dims, shape.dims().rank(), "dimensions").begin());
  });
}

void TF_GraphSetTensorShape(TF_Graph* graph, TF_Output output, const int64_t* dims, int num_dims,
                            TF_Status* status) {
  Report(status, [&] {
    Locked(graph, [&](GraphState& state) {
      TF_Operation::Output& known = state.Own(output);
      const PartialShape merged =
          ValueOf(MergeShapes(VisibleShape(known), ToPartialShape(dims, num_dims)));
      if (!kHandles.contains(known.dtype)) known.facts.shape = merged;
    });
  });
}
