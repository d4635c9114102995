#include <string>

#include "kernels/cuda/driver/shared_library.h"
#include "kernels/cuda/hardware/dnn_abi.h"
#include "kernels/cuda/hardware/libraries.h"

namespace thaw::impl::gpu {
namespace {

struct DnnLibrary {
  DnnLibrary() {
    SharedLibrary library(kDnnLibraryName, THAW_CUDA_LIBRARY_FOLDER);
    api = BindDnnApi(library);
    library.Bind("cudnnCreate", create);
    library.Bind("cudnnDestroy", destroy);
    library.Bind("cudnnSetStream", set_stream);
    THAW_CHECK_DNN_FUNCTION(create, cudnnCreate);
    THAW_CHECK_DNN_FUNCTION(destroy, cudnnDestroy);
    THAW_CHECK_DNN_FUNCTION(set_stream, cudnnSetStream);
    if (library.error().empty()) return;
    error = library.error() + ". Install cuDNN 9 for CUDA " +
            std::to_string(CUDART_VERSION / 1000) +
            " and put its folder in LD_LIBRARY_PATH, or pass gpus=\"none\"";
  }

  DriverStatus Check(const char* call, DnnStatus status) const {
    if (status == DnnStatus::kSuccess) return {};
    return {call, api.GetErrorString(status), status == DnnStatus::kDeviceAllocationFailed};
  }

  DnnApi api;
  DnnStatus (*create)(DnnHandle*);
  DnnStatus (*destroy)(DnnHandle);
  DnnStatus (*set_stream)(DnnHandle, cudaStream_t);
  std::string error;
};

const DnnLibrary& LoadedDnn() {
  static const auto& library = *new DnnLibrary;  // Sessions may outlive static destruction.
  return library;
}

}  // namespace

DriverStatus DnnSession::Open(cudaStream_t stream, const DnnApi** api, void** handle) {
  const DnnLibrary& dnn = LoadedDnn();
  if (!dnn.error.empty()) return {"loading cuDNN", dnn.error.c_str()};
  DriverStatus status;
  if (handle_ == nullptr) {
    DnnHandle created = nullptr;
    status = dnn.Check("cudnnCreate", dnn.create(&created));
    if (!status.ok()) return status;
    handle_ = created;
    status = dnn.Check("cudnnSetStream", dnn.set_stream(created, stream));
    if (!status.ok()) Close();
  }
  *api = &dnn.api;
  *handle = handle_;
  return status;
}

void DnnSession::Close() {
  if (handle_ != nullptr) LoadedDnn().destroy(static_cast<DnnHandle>(handle_));
  handle_ = nullptr;
}

}  // namespace thaw::impl::gpu
