// Adds operations to a graph, one at a time.
#include "api/tensorflow/entry_points.h"
#include "api/tensorflow/graph.h"

struct TF_OperationDescription : Draft {
  std::shared_ptr<GraphState> graph;
  TF_Operation operation;
  std::vector<InputGroup> groups;
  std::vector<std::string> leaders;
};

namespace {

// Runs `step` on the description with its graph locked.
void Amend(TF_OperationDescription* description, absl::FunctionRef<void(GraphState&)> step) {
  if (description == nullptr || description->graph == nullptr) return;
  const std::lock_guard lock(description->graph->mutex);
  description->Note([&] { step(*description->graph); });
}

void AddGroup(TF_OperationDescription* description, const TF_Output* inputs, int count,
              bool is_list) {
  Amend(description, [&](GraphState& graph) {
    InputGroup& group = description->groups.emplace_back(InputGroup{.is_list = is_list});
    for (const TF_Output input : Items(inputs, count, "inputs")) {
      group.types.push_back(graph.Own(input).dtype);
      description->operation.inputs.push_back(input);
    }
  });
}

void CheckGroups(const OpSchema& op, const TF_OperationDescription& description) {
  Require(description.groups.size() == op.inputs.size(), "it was given ",
          Count(std::ssize(description.groups), "input"),
          ", counting a list as one, but its op takes ", op.inputs.size());
  auto input = description.operation.inputs.begin();
  for (size_t i = 0; i < op.inputs.size(); ++i) {
    const ArgSchema& arg = op.inputs[i];
    Require(description.groups[i].is_list == IsListArg(op, arg), "input '", arg.name,
            "' must be added with ", IsListArg(op, arg) ? "TF_AddInputList" : "TF_AddInput");
    for (const auto end = input + std::ssize(description.groups[i].types); input != end; ++input) {
      Require(!arg.is_ref || IsReference(*input), "input '", arg.name,
              "' must be a reference variable, which '", NameOf(*input), "' is not");
    }
  }
}

TF_Operation* FinishDescription(TF_OperationDescription& description) {
  ThrowIfFailed(description.mistake);
  GraphState& graph = *description.graph;
  const std::lock_guard lock(graph.mutex);
  const OpSchema& op = graph.FindOp(description.operation.def.op);
  CheckGroups(op, description);
  InferAttrs(op, description.groups, description.attrs);
  if (!description.leaders.empty())
    description.attrs.Set("_class", Attr::ListOf(description.leaders));
  TF_Operation operation = description.operation;
  operation.def.attrs = description.attrs;
  return graph.Add(std::move(operation));
}

}  // namespace

TF_OperationDescription* TF_NewOperation(TF_Graph* graph, const char* op_type, const char* name) {
  auto* description = new TF_OperationDescription;
  description->Note([&] {
    description->graph = Deref(graph, "the graph").state;
    description->operation.def.name = Text(name, "the name");
    description->operation.def.op = Text(op_type, "the op");
  });
  return description;
}

TF_Operation* TF_FinishOperation(TF_OperationDescription* description, TF_Status* status) {
  const std::unique_ptr<TF_OperationDescription> owned(description);
  return Checked(status, [&] {
    const NodeDef& def = Deref(description, "the description").operation.def;
    const StatusOr<TF_Operation*> added =
        Catching([&]() -> StatusOr<TF_Operation*> { return FinishDescription(*description); });
    // TensorFlow has this one code for whatever is wrong with a description.
    Require(added.ok(), "node '", def.name, "' (", def.op, "): ", MessageOf(added.status()));
    return *added;
  });
}

void TF_SetDevice(TF_OperationDescription* description, const char* device) {
  Amend(description,
        [&](GraphState&) { description->operation.def.device = Text(device, "the device"); });
}

void TF_AddInput(TF_OperationDescription* description, TF_Output input) {
  AddGroup(description, &input, 1, /*is_list=*/false);
}

void TF_AddInputList(TF_OperationDescription* description, const TF_Output* inputs, int count) {
  AddGroup(description, inputs, count, /*is_list=*/true);
}

void TF_AddControlInput(TF_OperationDescription* description, TF_Operation* input) {
  Amend(description, [&](GraphState& graph) {
    std::vector<TF_Operation*>& controls = description->operation.controls;
    if (std::ranges::count(controls, &graph.Own(input)) == 0) controls.push_back(input);
  });
}

void TF_ColocateWith(TF_OperationDescription* description, TF_Operation* leader) {
  Amend(description, [&](GraphState& graph) {
    description->leaders.push_back("loc:@" + graph.Own(leader).def.name);
  });
}

void TF_SetAttrString(TF_OperationDescription* description, const char* name, const void* value,
                      size_t length) {
  SetAttr(description, name, [&] { return Attr::String(Bytes(value, length)); });
}

void TF_SetAttrStringList(TF_OperationDescription* description, const char* name,
                          const void* const* values, const size_t* lengths, int count) {
  SetAttr(description, name, [&] { return StringListAttr(values, lengths, count); });
}

void TF_SetAttrInt(TF_OperationDescription* description, const char* name, int64_t value) {
  SetAttr(description, name, [&] { return Attr::Int(value); });
}

void TF_SetAttrIntList(TF_OperationDescription* description, const char* name,
                       const int64_t* values, int count) {
  SetAttr(description, name, [&] { return ListAttr<int64_t>(values, count); });
}

void TF_SetAttrFloat(TF_OperationDescription* description, const char* name, float value) {
  SetAttr(description, name, [&] { return Attr::Of(value); });
}

void TF_SetAttrFloatList(TF_OperationDescription* description, const char* name,
                         const float* values, int count) {
  SetAttr(description, name, [&] { return ListAttr<float>(values, count); });
}

void TF_SetAttrBool(TF_OperationDescription* description, const char* name, unsigned char value) {
  SetAttr(description, name, [&] { return Attr::Of(value != 0); });
}

void TF_SetAttrBoolList(TF_OperationDescription* description, const char* name,
                        const unsigned char* values, int count) {
  SetAttr(description, name, [&] { return ListAttr<bool>(values, count); });
}

void TF_SetAttrType(TF_OperationDescription* description, const char* name, TF_DataType value) {
  SetAttr(description, name, [&] { return Attr::Of(ToDType(value)); });
}

void TF_SetAttrTypeList(TF_OperationDescription* description, const char* name,
                        const TF_DataType* values, int count) {
  SetAttr(description, name, [&] { return TypeListAttr(values, count); });
}

void TF_SetAttrFuncName(TF_OperationDescription* description, const char* name, const char* value,
                        size_t length) {
  SetAttr(description, name, [&] { return FunctionAttr(value, length); });
}

void TF_SetAttrPlaceholder(TF_OperationDescription* description, const char* name,
                           const char* /*placeholder*/) {
  SetAttr(description, name,
          []() -> Attr { Throw(Unimplemented("thaw does not implement TF_SetAttrPlaceholder")); });
}

void TF_SetAttrShape(TF_OperationDescription* description, const char* name, const int64_t* dims,
                     int num_dims) {
  SetAttr(description, name, [&] { return Attr::Of(ToPartialShape(dims, num_dims)); });
}

void TF_SetAttrShapeList(TF_OperationDescription* description, const char* name,
                         const int64_t* const* dims, const int* num_dims, int count) {
  SetAttr(description, name, [&] { return ShapeListAttr(dims, num_dims, count); });
}

void TF_SetAttrTensorShapeProto(TF_OperationDescription* description, const char* name,
                                const void* proto, size_t length, TF_Status* status) {
  SetAttr(
      description, name, [&] { return Attr::Of(DecodeShape(Bytes(proto, length))); }, status);
}

void TF_SetAttrTensorShapeProtoList(TF_OperationDescription* description, const char* name,
                                    const void* const* protos, const size_t* lengths, int count,
                                    TF_Status* status) {
  const auto make = [&] {
    const Attr encoded = StringListAttr(protos, lengths, count);
    std::vector<PartialShape> shapes;
    for (const std::string& bytes : encoded.list<std::string>())
      shapes.push_back(DecodeShape(bytes));
    return Attr::ListOf(std::move(shapes));
  };
  SetAttr(description, name, make, status);
}

void TF_SetAttrTensor(TF_OperationDescription* description, const char* name, TF_Tensor* value,
                      TF_Status* status) {
  SetAttr(
      description, name, [&] { return Attr::Of(Unwrap(value, Hold::kCopy)); }, status);
}

void TF_SetAttrTensorList(TF_OperationDescription* description, const char* name,
                          TF_Tensor* const* values, int count, TF_Status* status) {
  const auto make = [&] {
    std::vector<Tensor> tensors;
    for (const TF_Tensor* value : Items(values, count, "tensors"))
      tensors.push_back(Unwrap(value, Hold::kCopy));
    return Attr::ListOf(std::move(tensors));
  };
  SetAttr(description, name, make, status);
}

void TF_SetAttrValueProto(TF_OperationDescription* description, const char* name, const void* proto,
                          size_t length, TF_Status* status) {
  SetAttr(
      description, name, [&] { return DecodeAttr(Bytes(proto, length)); }, status);
}
