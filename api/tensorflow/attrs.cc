#include "api/tensorflow/attrs.h"

namespace thaw::impl::tf {

void Draft::Note(absl::FunctionRef<void()> step, TF_Status* status) {
  TF_Status own;
  TF_Status& outcome = status != nullptr ? *status : own;
  Report(&outcome, step);
  mistake.Update(ToStatus(outcome));
}

void SetAttr(Draft* draft, const char* name, absl::FunctionRef<Attr()> make, TF_Status* status) {
  if (draft == nullptr) return TF_SetStatus(status, TF_INVALID_ARGUMENT, "the operation is null");
  draft->Note(
      [&] {
        const std::string_view key = Text(name, "the name of an attribute");
        try {
          draft->attrs.Set(key, make());
        } catch (const StatusError& error) {
          Throw(WithContext(error.status(), Cat("attribute '", key, "'")));
        }
      },
      status);
}

Attr StringListAttr(const void* const* values, const size_t* lengths, int count) {
  std::vector<std::string> strings;
  Items(lengths, count, "lengths");
  for (const void* data : Items(values, count, "values"))
    strings.emplace_back(Bytes(data, *lengths++));
  return Attr::ListOf(std::move(strings));
}

Attr TypeListAttr(const TF_DataType* values, int count) {
  std::vector<DType> types;
  for (const TF_DataType dtype : Items(values, count, "values")) types.push_back(ToDType(dtype));
  return Attr::ListOf(std::move(types));
}

Attr ShapeListAttr(const int64_t* const* dims, const int* ranks, int count) {
  std::vector<PartialShape> shapes;
  Items(ranks, count, "ranks");
  for (const int64_t* sizes : Items(dims, count, "shapes"))
    shapes.push_back(ToPartialShape(sizes, *ranks++));
  return Attr::ListOf(std::move(shapes));
}

Attr FunctionAttr(const char* name, size_t length) {
  return Attr::Of(FunctionRef{std::string(Bytes(name, length))});
}

bool IsListArg(const OpSchema& op, const ArgSchema& arg) {
  const AttrSchema* types = op.FindAttr(arg.type_attr);
  return !arg.count_attr.empty() || (types != nullptr && types->is_list);
}

void InferAttrs(const OpSchema& op, const std::vector<InputGroup>& groups, Attrs& attrs) {
  const auto infer = [&](const std::string& name, Attr value) {
    if (!name.empty() && !attrs.Has(name)) attrs.Set(name, std::move(value));
  };
  for (size_t i = 0; i < std::min(groups.size(), op.inputs.size()); ++i) {
    const ArgSchema& arg = op.inputs[i];
    const std::vector<DType>& types = groups[i].types;
    infer(arg.count_attr, Attr::Int(std::ssize(types)));
    if (arg.count_attr.empty() && IsListArg(op, arg)) {
      infer(arg.type_attr, Attr::ListOf(types));
    } else if (!types.empty() && types[0] != DType::kInvalid) {
      infer(arg.type_attr, Attr::Of(types[0]));
    }
  }
}

void CheckInputTypes(const OpCall& call, const std::vector<DType>& types) {
  Require(types.size() == call.input_types.size(), "it has ", Count(std::ssize(types), "input"),
          ", but its op takes ", call.input_types.size());
  for (int i = 0; i < std::ssize(types); ++i) {
    if (types[i] == call.input_types[i] || types[i] == DType::kInvalid) continue;
    Throw(InvalidArgument("input ", i, " ('", call.input_arg(i).name, "') is ", types[i],
                          ", but must be ", call.input_types[i]));
  }
}

const Attr& FindAttr(const Attrs& attrs, const char* name) {
  const Attr* attr = attrs.Find(Text(name, "the name of the attribute"));
  if (attr == nullptr) Throw(NotFound("there is no attribute '", name, "'"));
  return *attr;
}

TF_AttrType ToC(AttrKind kind) {
  constexpr TF_AttrType kByKind[] = {TF_ATTR_INT,    TF_ATTR_FLOAT, TF_ATTR_BOOL,
                                     TF_ATTR_STRING, TF_ATTR_TYPE,  TF_ATTR_SHAPE,
                                     TF_ATTR_TENSOR, TF_ATTR_FUNC,  TF_ATTR_PLACEHOLDER};
  return kByKind[static_cast<int>(kind)];
}

TF_AttrMetadata MetadataOf(const Attr& attr) {
  TF_AttrMetadata facts{attr.is_list(), attr.is_list() ? attr.size() : -1, ToC(attr.kind()), -1};
  if (attr.is_empty_list()) return facts;
  if (attr.kind() == AttrKind::kString && attr.is_list()) {
    facts.total_size = 0;
    for (const std::string& text : attr.list<std::string>()) facts.total_size += std::ssize(text);
  } else if (attr.kind() == AttrKind::kString) {
    facts.total_size = std::ssize(attr.get<std::string>());
  } else if (attr.kind() == AttrKind::kShape && attr.is_list()) {
    facts.total_size = 0;
    for (const PartialShape& shape : attr.list<PartialShape>())
      facts.total_size += shape.dims().rank();
  } else if (attr.kind() == AttrKind::kShape) {
    facts.total_size = attr.get<PartialShape>().rank();
  }
  return facts;
}

void CopyString(const Attr& attr, void* value, size_t most) {
  const auto& text = attr.get<std::string>();
  const auto room = Items(static_cast<char*>(value), std::min(most, text.size()), "bytes");
  text.copy(room.data(), room.size());
}

void CopyStrings(const Attr& attr, void** values, size_t* lengths, int most, void* storage,
                 size_t storage_size) {
  const std::vector<std::string>& list = attr.list<std::string>();
  const int64_t count = std::min<int64_t>(most, list.size());
  Items(values, count, "values");
  Items(lengths, count, "lengths");
  std::span<char> room = Items(static_cast<char*>(storage), storage_size, "bytes");
  for (int64_t i = 0; i < count; ++i) {
    Require(list[i].size() <= room.size(), Count(storage_size, "byte"), " cannot hold the strings");
    values[i] = room.data();
    lengths[i] = list[i].copy(room.data(), room.size());
    room = room.subspan(lengths[i]);
  }
}

// A caller may write to what it gets, so it never gets the graph's own memory.
void CopyTensor(const Attr& attr, TF_Tensor** value) {
  TF_Tensor*& place = Deref(value, "the place for the value");
  place = NewTensor(attr.get<Tensor>().Clone());
}

void CopyTensors(const Attr& attr, TF_Tensor** values, int most) {
  const std::vector<Tensor>& list = attr.list<Tensor>();
  size_t next = 0;
  for (TF_Tensor*& value : Items(values, std::min<int64_t>(most, list.size()), "values"))
    value = NewTensor(list[next++].Clone());
}

}  // namespace thaw::impl::tf
