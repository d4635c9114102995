// Some functions of ctstring.h as symbols, for languages that cannot inline C.
#ifndef TENSORFLOW_C_TF_TSTRING_H_
#define TENSORFLOW_C_TF_TSTRING_H_

#include "tensorflow/c/tf_tensor.h"
#include "tensorflow/core/platform/ctstring.h"

TF_CAPI_EXPORT void TF_StringInit(TF_TString* text);
TF_CAPI_EXPORT void TF_StringCopy(TF_TString* text, const char* data, size_t size);
TF_CAPI_EXPORT void TF_StringAssignView(TF_TString* text, const char* data, size_t size);
TF_CAPI_EXPORT const char* TF_StringGetDataPointer(const TF_TString* text);
TF_CAPI_EXPORT TF_TString_Type TF_StringGetType(const TF_TString* text);
TF_CAPI_EXPORT size_t TF_StringGetSize(const TF_TString* text);
TF_CAPI_EXPORT size_t TF_StringGetCapacity(const TF_TString* text);
TF_CAPI_EXPORT void TF_StringDealloc(TF_TString* text);

#endif  // TENSORFLOW_C_TF_TSTRING_H_
