// kernels.h: what a kernel's `create` may ask.
#include <limits>

#include "api/tensorflow/entry_points.h"
#include "api/tensorflow/kernel.h"
#include "api/tensorflow/messages.h"

namespace {

const Attr& NodeAttr(TF_OpKernelConstruction* context, const char* name) {
  return FindAttr(Deref(context, "the context").call.attrs, name);
}

const Attr& NarrowAttr(TF_OpKernelConstruction* context, const char* name) {
  const Attr& attr = NodeAttr(context, name);
  for (const int64_t value :
       attr.is_list() ? attr.list<int64_t>() : std::vector{attr.get<int64_t>()}) {
    Require(std::in_range<int32_t>(value), "attribute '", name, "' is ", attr,
            ", which does not fit in 32 bits");
  }
  return attr;
}

}  // namespace

void TF_OpKernelConstruction_Failure(TF_OpKernelConstruction* context, TF_Status* status) {
  if (context && status) context->failure.Update(ToStatus(*status));
}

TF_StringView TF_OpKernelConstruction_GetName(TF_OpKernelConstruction* context) {
  return context ? TF_StringView{context->call.name.data(), context->call.name.size()}
                 : TF_StringView{};
}

bool TF_OpKernelConstruction_HasAttr(TF_OpKernelConstruction* context, const char* name,
                                     TF_Status* status) {
  return Checked(
      status, [&] { return Deref(context, "the context").call.attrs.Has(Text(name, "the name")); });
}

void TF_OpKernelConstruction_GetAttrSize(TF_OpKernelConstruction* context, const char* name,
                                         int32_t* list_size, int32_t* total_size,
                                         TF_Status* status) {
  Report(status, [&] {
    const TF_AttrMetadata facts = MetadataOf(NodeAttr(context, name));
    Deref(list_size, "list_size") = static_cast<int32_t>(facts.list_size);
    Deref(total_size, "total_size") =
        facts.list_size == 0 ? 0 : static_cast<int32_t>(facts.total_size);
  });
}

void TF_OpKernelConstruction_GetAttrType(TF_OpKernelConstruction* context, const char* name,
                                         TF_DataType* value, TF_Status* status) {
  Report(status, [&] { CopyOne<DType>(NodeAttr(context, name), value); });
}

void TF_OpKernelConstruction_GetAttrInt32(TF_OpKernelConstruction* context, const char* name,
                                          int32_t* value, TF_Status* status) {
  Report(status, [&] { CopyOne<int64_t>(NarrowAttr(context, name), value); });
}

void TF_OpKernelConstruction_GetAttrInt64(TF_OpKernelConstruction* context, const char* name,
                                          int64_t* value, TF_Status* status) {
  Report(status, [&] { CopyOne<int64_t>(NodeAttr(context, name), value); });
}

void TF_OpKernelConstruction_GetAttrFloat(TF_OpKernelConstruction* context, const char* name,
                                          float* value, TF_Status* status) {
  Report(status, [&] { CopyOne<float>(NodeAttr(context, name), value); });
}

void TF_OpKernelConstruction_GetAttrBool(TF_OpKernelConstruction* context, const char* name,
                                         TF_Bool* value, TF_Status* status) {
  Report(status, [&] { CopyOne<bool>(NodeAttr(context, name), value); });
}

void TF_OpKernelConstruction_GetAttrString(TF_OpKernelConstruction* context, const char* name,
                                           char* value, size_t max_length, TF_Status* status) {
  Report(status, [&] { CopyString(NodeAttr(context, name), value, max_length); });
}

void TF_OpKernelConstruction_GetAttrTensor(TF_OpKernelConstruction* context, const char* name,
                                           TF_Tensor** value, TF_Status* status) {
  Report(status, [&] { CopyTensor(NodeAttr(context, name), value); });
}

void TF_OpKernelConstruction_GetAttrTypeList(TF_OpKernelConstruction* context, const char* name,
                                             TF_DataType* values, int most, TF_Status* status) {
  Report(status, [&] { CopyList<DType>(NodeAttr(context, name), values, most); });
}

void TF_OpKernelConstruction_GetAttrInt32List(TF_OpKernelConstruction* context, const char* name,
                                              int32_t* values, int most, TF_Status* status) {
  Report(status, [&] { CopyList<int64_t>(NarrowAttr(context, name), values, most); });
}

void TF_OpKernelConstruction_GetAttrInt64List(TF_OpKernelConstruction* context, const char* name,
                                              int64_t* values, int most, TF_Status* status) {
  Report(status, [&] { CopyList<int64_t>(NodeAttr(context, name), values, most); });
}

void TF_OpKernelConstruction_GetAttrFloatList(TF_OpKernelConstruction* context, const char* name,
                                              float* values, int most, TF_Status* status) {
  Report(status, [&] { CopyList<float>(NodeAttr(context, name), values, most); });
}

void TF_OpKernelConstruction_GetAttrBoolList(TF_OpKernelConstruction* context, const char* name,
                                             TF_Bool* values, int most, TF_Status* status) {
  Report(status, [&] { CopyList<bool>(NodeAttr(context, name), values, most); });
}

void TF_OpKernelConstruction_GetAttrStringList(TF_OpKernelConstruction* context, const char* name,
                                               char** values, size_t* lengths, int most,
                                               void* storage, size_t storage_size,
                                               TF_Status* status) {
  Report(status, [&] {
    CopyStrings(NodeAttr(context, name), reinterpret_cast<void**>(values), lengths, most, storage,
                storage_size);
  });
}

void TF_OpKernelConstruction_GetAttrTensorList(TF_OpKernelConstruction* context, const char* name,
                                               TF_Tensor** values, int most, TF_Status* status) {
  Report(status, [&] { CopyTensors(NodeAttr(context, name), values, most); });
}

TF_Buffer* TF_OpKernelConstruction_GetAttrFunction(TF_OpKernelConstruction* context,
                                                   const char* name, TF_Status* status) {
  return Checked(status, [&] {
    return NewBuffer(EncodeFunctionRef(NodeAttr(context, name).get<FunctionRef>()));
  });
}
