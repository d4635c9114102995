// The TFE_ calls that describe and execute one op.
#include "api/tensorflow/config.h"
#include "api/tensorflow/eager.h"
#include "api/tensorflow/entry_points.h"

struct TFE_Op : Draft {
  TFE_Context* context = nullptr;
  std::shared_ptr<EagerRuntime> runtime;
  const OpSchema* schema = nullptr;
  std::string device;
  std::vector<Tensor> inputs;
  std::vector<InputGroup> groups;
};

namespace {

const OpSchema& SchemaIn(TFE_Context* context, const char* name) {
  return *Locked(&Deref(context, "the context").runtime->graph,
                 [&](GraphState& state) { return &state.FindOp(Text(name, "the op")); });
}

OpCall BindOp(const TFE_Op* op) {
  ThrowIfFailed(Deref(op, "the op").mistake);
  const OpSchema& schema = *op->schema;
  Attrs attrs = op->attrs;
  // A list may also be added a tensor at a time, and then its attributes must be set.
  std::vector<InputGroup> groups;
  for (size_t i = 0; i < std::min(op->groups.size(), schema.inputs.size()); ++i) {
    if (op->groups.size() != schema.inputs.size() &&
        op->groups[i].is_list != IsListArg(schema, schema.inputs[i]))
      break;
    groups.push_back(op->groups[i]);
  }
  InferAttrs(schema, groups, attrs);
  return ValueOf(BindCall(schema, schema.name, std::move(attrs)));
}

void AddHandles(TFE_Op* op, TFE_TensorHandle** handles, int count, bool is_list) {
  Deref(op, "the op");
  InputGroup group{.is_list = is_list};
  for (const TFE_TensorHandle* handle : Items(handles, count, "inputs"))
    group.types.push_back(Deref(handle, "an input").value.dtype());
  for (int i = 0; i < count; ++i) op->inputs.push_back(handles[i]->value);
  op->groups.push_back(std::move(group));
}

FunctionRef FunctionOf(const TFE_Op* op) {
  return {Deref(op, "the function").schema->name, op->attrs};
}

}  // namespace

TFE_Op* TFE_NewOp(TFE_Context* context, const char* name, TF_Status* status) {
  return Checked(status, [&] {
    const OpSchema& schema = SchemaIn(context, name);
    return new TFE_Op{{}, context, context->runtime, &schema};
  });
}

void TFE_DeleteOp(TFE_Op* op) { delete op; }

const char* TFE_OpGetName(const TFE_Op* op, TF_Status* status) {
  return Checked(status, [&] { return Deref(op, "the op").schema->name.c_str(); });
}

TFE_Context* TFE_OpGetContext(const TFE_Op* op, TF_Status* status) {
  return Checked(status, [&] { return Deref(op, "the op").context; });
}

void TFE_OpSetDevice(TFE_Op* op, const char* device, TF_Status* status) {
  Report(status, [&] {
    RequireHost(device);
    Deref(op, "the op").device = device ? device : "";
  });
}

const char* TFE_OpGetDevice(const TFE_Op* op, TF_Status* status) {
  return Checked(status, [&] { return Deref(op, "the op").device.c_str(); });
}

void TFE_OpAddInput(TFE_Op* op, TFE_TensorHandle* input, TF_Status* status) {
  Report(status, [&] { AddHandles(op, &input, 1, /*is_list=*/false); });
}

void TFE_OpAddInputList(TFE_Op* op, TFE_TensorHandle** inputs, int count, TF_Status* status) {
  Report(status, [&] { AddHandles(op, inputs, count, /*is_list=*/true); });
}

int TFE_OpGetFlatInputCount(const TFE_Op* op, TF_Status* status) {
  return Checked(status, [&] { return static_cast<int>(Deref(op, "the op").inputs.size()); });
}

int TFE_OpGetInputLength(TFE_Op* op, const char* name, TF_Status* status) {
  return Checked(
      status, [&] { return BindOp(op).input_range(Text(name, "the name")).count; }, -1);
}

int TFE_OpGetOutputLength(TFE_Op* op, const char* name, TF_Status* status) {
  return Checked(
      status, [&] { return BindOp(op).output_range(Text(name, "the name")).count; }, -1);
}

TF_AttrType TFE_OpNameGetAttrType(TFE_Context* context, const char* op_name, const char* name,
                                  unsigned char* is_list, TF_Status* status) {
  return Checked(status, [&] {
    const AttrSchema* attr = SchemaIn(context, op_name).FindAttr(Text(name, "the name"));
    Require(attr != nullptr, op_name, " has no attribute '", name, "'");
    Deref(is_list, "is_list") = attr->is_list;
    return ToC(attr->kind);
  });
}

TF_AttrType TFE_OpGetAttrType(TFE_Op* op, const char* name, unsigned char* is_list,
                              TF_Status* status) {
  return TFE_OpNameGetAttrType(op ? op->context : nullptr, TFE_OpGetName(op, nullptr), name,
                               is_list, status);
}

void TFE_Execute(TFE_Op* op, TFE_TensorHandle** results, int* num_results, TF_Status* status) {
  Report(status, [&] {
    const std::string& name = Deref(op, "the op").schema->name;
    const auto room = Items(results, Deref(num_results, "the number of results"), "results");
    try {
      const OpCall call = BindOp(op);
      std::vector<DType> types;
      for (const Tensor& input : op->inputs) types.push_back(input.dtype());
      CheckInputTypes(call, types);
      Require(call.output_types.size() <= room.size(), "it has ",
              Count(std::ssize(call.output_types), "output"), ", but there is room for ",
              room.size());
      // TensorFlow lets go of the inputs too, so that an op can be given new ones.
      op->groups.clear();
      op->attrs = call.attrs;
      std::vector<Tensor> outputs = op->runtime->Execute(call, std::exchange(op->inputs, {}));
      *num_results = static_cast<int>(outputs.size());
      for (Tensor& output : outputs) *results++ = new TFE_TensorHandle{std::move(output)};
    } catch (const StatusError& error) {
      Throw(WithContext(error.status(), name));
    }
  });
}

void TFE_OpSetAttrString(TFE_Op* op, const char* name, const void* value, size_t length) {
  SetAttr(op, name, [&] { return Attr::String(Bytes(value, length)); });
}

void TFE_OpSetAttrInt(TFE_Op* op, const char* name, int64_t value) {
  SetAttr(op, name, [&] { return Attr::Int(value); });
}
void TFE_OpSetAttrFloat(TFE_Op* op, const char* name, float value) {
  SetAttr(op, name, [&] { return Attr::Of(value); });
}
void TFE_OpSetAttrBool(TFE_Op* op, const char* name, unsigned char value) {
  SetAttr(op, name, [&] { return Attr::Of(value != 0); });
}
void TFE_OpSetAttrType(TFE_Op* op, const char* name, TF_DataType value) {
  SetAttr(op, name, [&] { return Attr::Of(ToDType(value)); });
}

void TFE_OpSetAttrShape(TFE_Op* op, const char* name, const int64_t* dims, int num_dims,
                        TF_Status* status) {
  SetAttr(
      op, name, [&] { return Attr::Of(ToPartialShape(dims, num_dims)); }, status);
}

void TFE_OpSetAttrTensor(TFE_Op* op, const char* name, TF_Tensor* value, TF_Status* status) {
  SetAttr(
      op, name, [&] { return Attr::Of(Unwrap(value, Hold::kCopy)); }, status);
}

void TFE_OpSetAttrFunction(TFE_Op* op, const char* name, const TFE_Op* value) {
  SetAttr(op, name, [&] { return Attr::Of(FunctionOf(value)); });
}

void TFE_OpSetAttrFunctionName(TFE_Op* op, const char* name, const char* value, size_t length) {
  SetAttr(op, name, [&] { return FunctionAttr(value, length); });
}

void TFE_OpSetAttrStringList(TFE_Op* op, const char* name, const void* const* values,
                             const size_t* lengths, int count) {
  SetAttr(op, name, [&] { return StringListAttr(values, lengths, count); });
}

void TFE_OpSetAttrIntList(TFE_Op* op, const char* name, const int64_t* values, int count) {
  SetAttr(op, name, [&] { return ListAttr<int64_t>(values, count); });
}
void TFE_OpSetAttrFloatList(TFE_Op* op, const char* name, const float* values, int count) {
  SetAttr(op, name, [&] { return ListAttr<float>(values, count); });
}
void TFE_OpSetAttrBoolList(TFE_Op* op, const char* name, const unsigned char* values, int count) {
  SetAttr(op, name, [&] { return ListAttr<bool>(values, count); });
}
void TFE_OpSetAttrTypeList(TFE_Op* op, const char* name, const TF_DataType* values, int count) {
  SetAttr(op, name, [&] { return TypeListAttr(values, count); });
}

void TFE_OpSetAttrShapeList(TFE_Op* op, const char* name, const int64_t** dims, const int* num_dims,
                            int count, TF_Status* status) {
  SetAttr(
      op, name, [&] { return ShapeListAttr(dims, num_dims, count); }, status);
}

void TFE_OpSetAttrFunctionList(TFE_Op* op, const char* name, const TFE_Op** values, int count) {
  SetAttr(op, name, [&] {
    std::vector<FunctionRef> functions;
    for (const TFE_Op* value : Items(values, count, "functions"))
      functions.push_back(FunctionOf(value));
    return Attr::ListOf(std::move(functions));
  });
}
