// What an operation says of itself. A call without a status gives zero or null for a bad argument.
#include "api/tensorflow/entry_points.h"
#include "api/tensorflow/graph.h"

namespace {

TF_DataType TypeOnEdge(DType dtype, bool is_reference) {
  constexpr int kReferenceOffset = 100;
  return static_cast<TF_DataType>(ToC(dtype) + (is_reference ? kReferenceOffset : 0));
}

// Copies what fits, and returns how many there are.
template <typename T>
int CopySome(const std::vector<T>& items, T* places, int most) {
  if (places != nullptr)
    std::copy_n(items.begin(), std::clamp<int64_t>(most, 0, std::ssize(items)), places);
  return static_cast<int>(items.size());
}

const OpCall& CallOf(TF_Operation* operation) {
  const NodeDef& def = Deref(operation, "the operation").def;
  if (operation->call.op == nullptr)
    Throw(Unimplemented("thaw cannot run node '", def.name, "' (", def.op,
                        "), and does not know its arguments"));
  return operation->call;
}

// For an absent attribute, TensorFlow's getters of one number, dtype or shape say NOT_FOUND
// and the others INVALID_ARGUMENT.
const Attr& PlainAttrOf(TF_Operation* operation, const char* name) {
  return FindAttr(Deref(operation, "the operation").def.attrs, name);
}

const Attr& AttrOf(TF_Operation* operation, const char* name) {
  const NodeDef& def = Deref(operation, "the operation").def;
  Require(def.attrs.Has(Text(name, "the name of the attribute")), "node '", def.name,
          "' has no attribute '", name, "'");
  return def.attrs.Get(name);
}

const std::string& AttrNameAt(TF_Operation* operation, int index) {
  if (index < 0 || index >= TF_OperationGetNumAttrs(operation))
    Throw(OutOfRange("the operation has no attribute numbered ", index));
  return operation->def.attrs.begin()[index].first;
}

}  // namespace

const char* TF_OperationName(TF_Operation* operation) {
  return operation ? operation->def.name.c_str() : "";
}
const char* TF_OperationOpType(TF_Operation* operation) {
  return operation ? operation->def.op.c_str() : "";
}
const char* TF_OperationDevice(TF_Operation* operation) {
  return operation ? operation->def.device.c_str() : "";
}

int TF_OperationNumInputs(TF_Operation* operation) {
  return operation ? operation->inputs.size() : 0;
}

int TF_OperationNumOutputs(TF_Operation* operation) {
  if (operation == nullptr) return 0;
  const std::lock_guard lock(operation->graph->mutex);
  return static_cast<int>(operation->outputs.size());
}

TF_DataType TF_OperationOutputType(TF_Output output) {
  if (output.index < 0 || output.index >= TF_OperationNumOutputs(output.oper)) return {};
  const std::lock_guard lock(output.oper->graph->mutex);
  return TypeOnEdge(output.oper->outputs[output.index].dtype, IsReference(output));
}

TF_Output TF_OperationInput(TF_Input input) {
  if (input.index < 0 || input.index >= TF_OperationNumInputs(input.oper)) return {nullptr, -1};
  return input.oper->inputs[input.index];
}

TF_DataType TF_OperationInputType(TF_Input input) {
  const TF_Output source = TF_OperationInput(input);
  if (source.oper == nullptr) return {};
  const OpCall& call = input.oper->call;
  if (input.index >= std::ssize(call.input_types)) return TF_OperationOutputType(source);
  return TypeOnEdge(call.input_types[input.index], call.input_arg(input.index).is_ref);
}

void TF_OperationAllInputs(TF_Operation* operation, TF_Output* inputs, int most) {
  if (operation != nullptr) CopySome(operation->inputs, inputs, most);
}

int TF_OperationInputListLength(TF_Operation* operation, const char* arg_name, TF_Status* status) {
  return Checked(
      status, [&] { return CallOf(operation).input_range(Text(arg_name, "the name")).count; }, -1);
}

int TF_OperationOutputListLength(TF_Operation* operation, const char* arg_name, TF_Status* status) {
  return Checked(
      status, [&] { return CallOf(operation).output_range(Text(arg_name, "the name")).count; }, -1);
}

int TF_OperationOutputNumConsumers(TF_Output output) {
  return TF_OperationOutputConsumers(output, nullptr, 0);
}

int TF_OperationOutputConsumers(TF_Output output, TF_Input* consumers, int most) {
  if (output.index < 0 || output.index >= TF_OperationNumOutputs(output.oper)) return 0;
  const std::lock_guard lock(output.oper->graph->mutex);
  return CopySome(output.oper->outputs[output.index].consumers, consumers, most);
}

int TF_OperationNumControlInputs(TF_Operation* operation) {
  return TF_OperationGetControlInputs(operation, nullptr, 0);
}

int TF_OperationGetControlInputs(TF_Operation* operation, TF_Operation** inputs, int most) {
  return operation ? CopySome(operation->controls, inputs, most) : 0;
}

int TF_OperationNumControlOutputs(TF_Operation* operation) {
  return TF_OperationGetControlOutputs(operation, nullptr, 0);
}

int TF_OperationGetControlOutputs(TF_Operation* operation, TF_Operation** outputs, int most) {
  if (operation == nullptr) return 0;
  const std::lock_guard lock(operation->graph->mutex);
  return CopySome(operation->followers, outputs, most);
}

void TF_OperationToNodeDef(TF_Operation* operation, TF_Buffer* node_def, TF_Status* status) {
  Report(status, [&] { Fill(node_def, EncodeNode(ToNodeDef(Deref(operation, "the operation")))); });
}

int TF_OperationGetNumAttrs(TF_Operation* operation) {
  return operation ? operation->def.attrs.end() - operation->def.attrs.begin() : 0;
}

int TF_OperationGetAttrNameLength(TF_Operation* operation, int index) {
  return Checked(
      nullptr, [&] { return static_cast<int>(AttrNameAt(operation, index).size()); }, -1);
}

void TF_OperationGetAttrName(TF_Operation* operation, int index, char* name, TF_Status* status) {
  Report(status, [&] {
    std::ranges::copy(AttrNameAt(operation, index), &Deref(name, "the place for the name"));
  });
}

TF_AttrMetadata TF_OperationGetAttrMetadata(TF_Operation* operation, const char* name,
                                            TF_Status* status) {
  return Checked(status, [&] {
    TF_AttrMetadata facts = MetadataOf(AttrOf(operation, name));
    const OpSchema* op = operation->call.op;
    // An empty list has the kind that the op declares.
    if (const AttrSchema* schema = op ? op->FindAttr(name) : nullptr)
      facts.type = ToC(schema->kind);
    if (facts.list_size == 0)
      facts.total_size = facts.type == TF_ATTR_STRING || facts.type == TF_ATTR_SHAPE ? 0 : -1;
    return facts;
  });
}

void TF_OperationGetAttrString(TF_Operation* operation, const char* name, void* value,
                               size_t max_length, TF_Status* status) {
  Report(status, [&] { CopyString(AttrOf(operation, name), value, max_length); });
}

void TF_OperationGetAttrStringList(TF_Operation* operation, const char* name, void** values,
                                   size_t* lengths, int most, void* storage, size_t storage_size,
                                   TF_Status* status) {
  Report(status, [&] {
    CopyStrings(AttrOf(operation, name), values, lengths, most, storage, storage_size);
  });
}

void TF_OperationGetAttrInt(TF_Operation* operation, const char* name, int64_t* value,
                            TF_Status* status) {
  Report(status, [&] { CopyOne<int64_t>(PlainAttrOf(operation, name), value); });
}

void TF_OperationGetAttrIntList(TF_Operation* operation, const char* name, int64_t* values,
                                int most, TF_Status* status) {
  Report(status, [&] { CopyList<int64_t>(AttrOf(operation, name), values, most); });
}

void TF_OperationGetAttrFloat(TF_Operation* operation, const char* name, float* value,
                              TF_Status* status) {
  Report(status, [&] { CopyOne<float>(PlainAttrOf(operation, name), value); });
}

void TF_OperationGetAttrFloatList(TF_Operation* operation, const char* name, float* values,
                                  int most, TF_Status* status) {
  Report(status, [&] { CopyList<float>(AttrOf(operation, name), values, most); });
}

void TF_OperationGetAttrBool(TF_Operation* operation, const char* name, unsigned char* value,
                             TF_Status* status) {
  Report(status, [&] { CopyOne<bool>(PlainAttrOf(operation, name), value); });
}

void TF_OperationGetAttrBoolList(TF_Operation* operation, const char* name, unsigned char* values,
                                 int most, TF_Status* status) {
  Report(status, [&] { CopyList<bool>(AttrOf(operation, name), values, most); });
}

void TF_OperationGetAttrType(TF_Operation* operation, const char* name, TF_DataType* value,
                             TF_Status* status) {
  Report(status, [&] { CopyOne<DType>(PlainAttrOf(operation, name), value); });
}

void TF_OperationGetAttrTypeList(TF_Operation* operation, const char* name, TF_DataType* values,
                                 int most, TF_Status* status) {
  Report(status, [&] { CopyList<DType>(AttrOf(operation, name), values, most); });
}

void TF_OperationGetAttrShape(TF_Operation* operation, const char* name, int64_t* dims,
                              int num_dims, TF_Status* status) {
  Report(status, [&] {
    const Shape& shape = PlainAttrOf(operation, name).get<PartialShape>().dims();
    const auto room = Items(dims, std::clamp(num_dims, 0, shape.rank()), "dimensions");
    std::copy_n(shape.begin(), room.size(), room.begin());
  });
}

void TF_OperationGetAttrShapeList(TF_Operation* operation, const char* name, int64_t** dims,
                                  int* num_dims, int most, int64_t* storage, int storage_size,
                                  TF_Status* status) {
  Report(status, [&] {
    const auto& shapes = PlainAttrOf(operation, name).list<PartialShape>();
    const int64_t count = std::min<int64_t>(most, shapes.size());
    Items(dims, count, "shapes");
    Items(num_dims, count, "ranks");
    std::span<int64_t> room = Items(storage, std::max(storage_size, 0), "sizes");
    for (int64_t i = 0; i < count; ++i) {
      const Shape& sizes = shapes[i].dims();
      Require(sizes.rank() <= std::ssize(room), "room for ", storage_size,
              " sizes cannot hold the shapes");
      num_dims[i] = shapes[i].rank();
      dims[i] = room.data();
      std::ranges::copy(sizes, room.begin());
      room = room.subspan(sizes.rank());
    }
  });
}

void TF_OperationGetAttrTensorShapeProto(TF_Operation* operation, const char* name,
                                         TF_Buffer* value, TF_Status* status) {
  Report(status, [&] { Fill(value, EncodeShape(AttrOf(operation, name).get<PartialShape>())); });
}

void TF_OperationGetAttrTensorShapeProtoList(TF_Operation* operation, const char* name,
                                             TF_Buffer** values, int most, TF_Status* status) {
  Report(status, [&] {
    const auto& shapes = AttrOf(operation, name).list<PartialShape>();
    size_t next = 0;
    for (TF_Buffer*& value : Items(values, std::min<int64_t>(most, shapes.size()), "buffers"))
      value = NewBuffer(EncodeShape(shapes[next++]));
  });
}

void TF_OperationGetAttrTensor(TF_Operation* operation, const char* name, TF_Tensor** value,
                               TF_Status* status) {
  if (value != nullptr) *value = nullptr;
  Report(status, [&] { CopyTensor(PlainAttrOf(operation, name), value); });
}

void TF_OperationGetAttrTensorList(TF_Operation* operation, const char* name, TF_Tensor** values,
                                   int most, TF_Status* status) {
  Report(status, [&] { CopyTensors(PlainAttrOf(operation, name), values, most); });
}

void TF_OperationGetAttrValueProto(TF_Operation* operation, const char* name, TF_Buffer* value,
                                   TF_Status* status) {
  Report(status, [&] { Fill(value, EncodeAttr(AttrOf(operation, name))); });
}
