// Attributes to and from C arrays, for graphs, single ops and kernels alike.
#ifndef THAW_API_TENSORFLOW_ATTRS_H_
#define THAW_API_TENSORFLOW_ATTRS_H_

#include <optional>
#include <vector>

#include "api/tensorflow/tensor.h"
#include "core/op_schema.h"

namespace thaw::impl::tf {

// A node while it is being described. Most setters have no status, so a mistake waits here.
struct Draft {
  void Note(absl::FunctionRef<void()> step, TF_Status* status = nullptr);

  Attrs attrs;
  Status mistake;
};

// Does nothing for a null `draft`.
void SetAttr(Draft* draft, const char* name, absl::FunctionRef<Attr()> make,
             TF_Status* status = nullptr);

template <typename T, typename C>
Attr ListAttr(const C* values, int count) {
  const std::span<const C> items = Items(values, count, "values");
  return Attr::ListOf(std::vector<T>(items.begin(), items.end()));
}
Attr StringListAttr(const void* const* values, const size_t* lengths, int count);
Attr TypeListAttr(const TF_DataType* values, int count);
Attr ShapeListAttr(const int64_t* const* dims, const int* ranks, int count);
Attr FunctionAttr(const char* name, size_t length);

// What one call of an AddInput or an AddInputList function gave.
struct InputGroup {
  std::vector<DType> types;
  bool is_list = false;
};

// Sets the absent attributes that the inputs of each argument decide.
void InferAttrs(const OpSchema& op, const std::vector<InputGroup>& groups, Attrs& attrs);
// An input of unknown dtype passes.
void CheckInputTypes(const OpCall& call, const std::vector<DType>& types);
bool IsListArg(const OpSchema& op, const ArgSchema& arg);

// NOT_FOUND where it is absent.
const Attr& FindAttr(const Attrs& attrs, const char* name);
TF_AttrType ToC(AttrKind kind);
// `total_size` counts the bytes of strings and the axes of shapes.
TF_AttrMetadata MetadataOf(const Attr& attr);

template <typename T, typename C>
void CopyOne(const Attr& attr, C* value) {
  Deref(value, "the place for the value") = static_cast<C>(attr.get<T>());
}
// The list functions copy no more than `most` items.
template <typename T, typename C>
void CopyList(const Attr& attr, C* values, int most) {
  const std::vector<T>& list = attr.list<T>();
  size_t next = 0;
  for (C& value : Items(values, std::min<int64_t>(most, list.size()), "values"))
    value = static_cast<C>(list[next++]);
}
void CopyString(const Attr& attr, void* value, size_t most);
void CopyStrings(const Attr& attr, void** values, size_t* lengths, int most, void* storage,
                 size_t storage_size);
void CopyTensor(const Attr& attr, TF_Tensor** value);
void CopyTensors(const Attr& attr, TF_Tensor** values, int most);

}  // namespace thaw::impl::tf

#endif  // THAW_API_TENSORFLOW_ATTRS_H_
