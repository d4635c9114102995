// Bytes, usually a serialised message. A buffer that a call is to fill must be empty.
#ifndef TENSORFLOW_C_TF_BUFFER_H_
#define TENSORFLOW_C_TF_BUFFER_H_

#include "tensorflow/c/c_api_macros.h"

typedef struct TF_Buffer {
  const void* data;
  size_t length;
  void (*data_deallocator)(void* data, size_t length);  // Optional; TF_DeleteBuffer calls it.
} TF_Buffer;

TF_CAPI_EXPORT TF_Buffer* TF_NewBuffer(void);
TF_CAPI_EXPORT TF_Buffer TF_GetBuffer(TF_Buffer* buffer);
TF_CAPI_EXPORT TF_Buffer* TF_NewBufferFromString(const void* data, size_t length);
TF_CAPI_EXPORT void TF_DeleteBuffer(TF_Buffer* buffer);

#endif  // TENSORFLOW_C_TF_BUFFER_H_
