// The one experimental call that thaw has.
#ifndef TENSORFLOW_C_C_API_EXPERIMENTAL_H_
#define TENSORFLOW_C_C_API_EXPERIMENTAL_H_

#include "tensorflow/c/c_api.h"
#include "tensorflow/c/eager/c_api.h"

// As TF_LoadLibrary: it takes the library's kernels, and none of its devices.
TF_CAPI_EXPORT TF_Library* TF_LoadPluggableDeviceLibrary(const char* path, TF_Status* status);
TF_CAPI_EXPORT void TF_DeletePluggableDeviceLibraryHandle(TF_Library* library);

#endif  // TENSORFLOW_C_C_API_EXPERIMENTAL_H_
