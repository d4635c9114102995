// A library that is loaded on first use, and stays for the life of the process.
#ifndef THAW_KERNELS_CUDA_DRIVER_SHARED_LIBRARY_H_
#define THAW_KERNELS_CUDA_DRIVER_SHARED_LIBRARY_H_

#include <dlfcn.h>

#include <string>

#include "kernels/cuda/driver/dnn.h"

namespace thaw::impl::gpu {

class SharedLibrary {
 public:
  // Tries the system's search, and then `folder`.
  explicit SharedLibrary(const std::string& name, const std::string& folder = "")
      : name_(name), handle_(dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL)) {
    if (handle_ != nullptr) return;
    const std::string reason = dlerror();
    if (!folder.empty()) handle_ = dlopen((folder + "/" + name).c_str(), RTLD_NOW | RTLD_LOCAL);
    if (handle_ == nullptr) error_ = reason;
  }

  template <typename Function>
  void Bind(const char* symbol, Function*& function) {
    function = handle_ != nullptr ? reinterpret_cast<Function*>(dlsym(handle_, symbol)) : nullptr;
    if (function == nullptr && error_.empty()) error_ = name_ + " is too old to have " + symbol;
  }

  // The first thing that was missing, or nothing.
  const std::string& error() const { return error_; }

 private:
  std::string name_;
  void* handle_;
  std::string error_;
};

inline constexpr char kDnnLibraryName[] = "libcudnn.so.9";

inline DnnApi BindDnnApi(SharedLibrary& library) {
  DnnApi api;
#define THAW_BIND(name, ...) library.Bind("cudnn" #name, api.name);
  THAW_DNN_CALLS(THAW_BIND)
  THAW_BIND(GetErrorString)
  THAW_BIND(GetLastErrorString)
#undef THAW_BIND
  return api;
}

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_DRIVER_SHARED_LIBRARY_H_
