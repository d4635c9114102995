#include "graph/scope.h"

#include "graph/pin.h"

namespace thaw::impl {
namespace {

constexpr int kMostUnknownOutputs = 1 << 16;

Attrs FillPlaceholders(const Attrs& attrs, const Attrs& values);

FunctionRef FillPlaceholders(const FunctionRef& function, const Attrs& values) {
  return {function.name, FillPlaceholders(function.attrs, values)};
}

Attrs FillPlaceholders(const Attrs& attrs, const Attrs& values) {
  Attrs filled = attrs;
  for (const auto& [name, attr] : attrs) {
    if (attr.kind() == AttrKind::kPlaceholder) {
      if (const Attr* value = values.Find(attr.get<std::string>())) filled.Set(name, *value);
    } else if (attr.kind() == AttrKind::kFunction && !attr.is_list()) {
      filled.Set(name, Attr::Of(FillPlaceholders(attr.get<FunctionRef>(), values)));
    } else if (attr.kind() == AttrKind::kFunction) {
      std::vector<FunctionRef> functions = attr.list<FunctionRef>();
      for (FunctionRef& function : functions) function = FillPlaceholders(function, values);
      filled.Set(name, Attr::ListOf(std::move(functions)));
    }
  }
  return filled;
}

// Input pipelines declare their outputs, which is what lets a caller feed past them.
std::vector<DType> DeclaredOutputTypes(const Attrs& attrs) {
  for (const char* name : {"output_types", "component_types", "Tout"}) {
    const Attr* types = attrs.Find(name);
    if (types != nullptr && types->is_list() && types->kind() == AttrKind::kType) {
      return types->list<DType>();
    }
  }
  return {};
}

// In a function, "node:argument:index" names an output by its argument.
StatusOr<int> PortOf(Node& node, std::string_view argument, int index) {
  if (!node.defect.ok()) {
    THAW_REQUIRE(index < kMostUnknownOutputs, Describe(node), " has no output ", index);
    if (index >= node.num_outputs()) node.call.output_types.resize(index + 1, DType::kInvalid);
    return index;
  }
  ArgRange range{0, node.num_outputs()};
  if (!argument.empty()) {
    THAW_ASSIGN_OR_RETURN(
        range, Catching([&]() -> StatusOr<ArgRange> { return node.call.output_range(argument); }));
  }
  THAW_REQUIRE(index < range.count, Describe(node), " has ", Count(range.count, "output"),
               ", so none is numbered ", index);
  return range.first + index;
}

}  // namespace

void MarkUnusable(Graph& graph, Node& node, Status defect) {
  node.call.op = graph.registry().FindOp("_Unusable");
  node.defect = std::move(defect);
}

Scope::Scope(Graph& graph, const GraphDef& library, const NodeIndex& index, Instance instance)
    : graph_(graph), library_(library), index_(index), instance_(std::move(instance)) {
  if (instance_.site) prefix_ = Cat(instance_.site->caller, "/", instance_.site->function, "/");
}

void Scope::Substitute(std::string_view name, int port, Value value) {
  substitutes_[{name, port}] = value;
}

const Value* Scope::FindSubstitute(std::string_view name, int port) const {
  const auto found = substitutes_.find({name, port});
  return found == substitutes_.end() ? nullptr : &found->second;
}

StatusOr<OpCall> Scope::Bind(const NodeDef& definition) const {
  // The planner's own ops trust their inputs, so no file may use them.
  const OpSchema* op = graph_.registry().FindOp(definition.op);
  if (op != nullptr && op->name.starts_with('_') && op->Is(kHandledByExecutor)) op = nullptr;
  if (const auto found = library_.functions.find(definition.op);
      op == nullptr && found != library_.functions.end()) {
    op = &found->second.signature;
  }
  if (op == nullptr) return NotFound("unknown op");
  THAW_RETURN_IF_ERROR(definition.defect);
  if (instance_.site == nullptr) return BindCall(*op, definition.name, definition.attrs);

  THAW_ASSIGN_OR_RETURN(OpCall call, BindCall(*op, prefix_ + definition.name,
                                              FillPlaceholders(definition.attrs, instance_.attrs)));
  if (op->FindAttr("frame_name") != nullptr) {  // Each call of the function has its own loops.
    call.attrs.Set("frame_name", Attr::String(prefix_ + call.attrs.String("frame_name")));
  }
  return call;
}

Node* Scope::CopyOf(const NodeDef& definition) const {
  const auto found = copies_.find(&definition);
  return found == copies_.end() ? nullptr : found->second;
}

StatusOr<Node*> Scope::NodeNamed(std::string_view name) {
  THAW_ASSIGN_OR_RETURN(const NodeDef* definition, index_.Find(name));
  Node*& node = copies_[definition];
  if (node != nullptr) return node;
  StatusOr<OpCall> call = Bind(*definition);
  // A lack of memory is no defect of the node.
  if (definition->defect.ok() && absl::IsResourceExhausted(call.status())) return call.status();
  if (call.ok()) {
    node = graph_.Add(*std::move(call));
  } else {
    node = graph_.Add({.op = graph_.registry().FindOp("_Unusable"),
                       .name = prefix_ + definition->name,
                       .attrs = definition->attrs,
                       .output_types = DeclaredOutputTypes(definition->attrs)});
    node->defect = call.status();
  }
  node->source_op = definition->op;
  node->site = instance_.site;
  node->pin = InheritPin(definition->device, instance_.pin);
  for (const std::string_view leader : ColocationLeaders(definition->attrs)) {
    const NodeDef* found = index_.FindOrNull(leader);
    if (found == nullptr || found->device.empty()) continue;
    NoteLeader(*node, {prefix_ + found->name, InheritPin(found->device, instance_.pin)});
  }
  nodes_.push_back(node);
  unconnected_.emplace_back(definition, node);
  return node;
}

StatusOr<Value> Scope::Output(std::string_view tensor) {
  const TensorName parsed = TensorName::Parse(tensor);
  const int index = parsed.port.value_or(0);
  if (const Value* value = FindSubstitute(parsed.node, index)) return *value;
  std::string_view name = parsed.node;
  std::string_view argument;
  if (const size_t colon = name.find(':'); instance_.site && colon != std::string_view::npos) {
    argument = name.substr(colon + 1);
    name = name.substr(0, colon);
  }
  THAW_ASSIGN_OR_RETURN(Node * node, NodeNamed(name));
  THAW_ASSIGN_OR_RETURN(const int port, PortOf(*node, argument, index));
  return node->output(port);
}

StatusOr<Node*> Scope::Control(std::string_view name) {
  // Feeding one output does not stand for running the node, unless that is all it does.
  if (const Value* value = FindSubstitute(name, 0)) {
    if (instance_.site != nullptr || value->node->source_op.starts_with("Placeholder")) {
      return value->node;
    }
  }
  return NodeNamed(name);
}

Status Scope::ConnectInputs(const NodeDef& definition, Node& node) {
  for (const std::string& input : definition.inputs) {
    if (input.starts_with('^')) {
      THAW_ASSIGN_OR_RETURN(Node * control, Control(std::string_view(input).substr(1)));
      node.controls.push_back(control);
    } else {
      THAW_ASSIGN_OR_RETURN(const Value value, Output(input));
      node.inputs.push_back(value);
    }
  }
  if (node.defect.ok() && node.inputs.size() != node.call.input_types.size()) {
    MarkUnusable(graph_, node,
                 InvalidArgument("it has ", Count(std::ssize(node.inputs), "input"),
                                 ", but its op takes ", node.call.input_types.size()));
  }
  return OkStatus();
}

Status Scope::Connect() {
  while (!unconnected_.empty()) {
    const auto [definition, node] = unconnected_.back();
    unconnected_.pop_back();
    if (Status status = ConnectInputs(*definition, *node); !status.ok()) {
      if (absl::IsResourceExhausted(status)) return status;
      return InvalidArgument(Describe(*node), " has a bad input: ", MessageOf(status));
    }
  }
  return OkStatus();
}

}  // namespace thaw::impl
