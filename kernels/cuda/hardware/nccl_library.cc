#include <string>

#include "kernels/cuda/driver/nccl.h"
#include "kernels/cuda/driver/shared_library.h"
#include "kernels/cuda/hardware/abi.h"
#include "kernels/cuda/hardware/cuda_driver.h"
#include "kernels/cuda/hardware/libraries.h"

// NCCL comes apart from the toolkit, and the module works without its header.
#if __has_include(<nccl.h>)
#include <nccl.h>

namespace thaw::impl::gpu {

THAW_SAME_HANDLE(NcclCommunicator, ncclComm_t);
THAW_SAME_HANDLE(NcclStream, cudaStream_t);
THAW_SAME_TYPE(NcclId, ncclUniqueId);
THAW_SAME_TYPE(NcclStatus, ncclResult_t);
THAW_SAME_VALUE(NcclStatus::kSuccess, ncclSuccess);
THAW_SAME_VALUE(NcclStatus::kSystemError, ncclSystemError);
THAW_SAME_VALUE(NcclStatus::kInvalidArgument, ncclInvalidArgument);
THAW_SAME_TYPE(NcclType, ncclDataType_t);
THAW_SAME_VALUE(NcclType::kFloat, ncclFloat32);
THAW_SAME_VALUE(NcclType::kDouble, ncclFloat64);
THAW_SAME_TYPE(NcclReduction, ncclRedOp_t);
THAW_SAME_VALUE(NcclReduction::kSum, ncclSum);
#define THAW_CHECK(name, ...) THAW_SAME_FUNCTION(NcclApi::name, nccl##name);
THAW_NCCL_CALLS(THAW_CHECK)
THAW_CHECK(GetErrorString)
#undef THAW_CHECK

}  // namespace thaw::impl::gpu
#endif

namespace thaw::impl::gpu {
namespace {

struct NcclLibrary {
  NcclLibrary() {
    SharedLibrary library("libnccl.so.2", THAW_CUDA_LIBRARY_FOLDER);
#define THAW_BIND(name, ...) library.Bind("nccl" #name, api.name);
    THAW_NCCL_CALLS(THAW_BIND)
    THAW_BIND(GetErrorString)
#undef THAW_BIND
    error = library.error();
  }

  NcclApi api;
  std::string error;
};

}  // namespace

DriverStatus NcclSession::Open(const NcclApi** api, void** stream) {
  static const auto& nccl = *new NcclLibrary;  // Sessions may outlive static destruction.
  if (!nccl.error.empty()) return {"loading NCCL", nccl.error.c_str()};
  DriverStatus status;
  if (stream_ == nullptr) {
    status = Checked("cudaStreamCreateWithFlags",
                     cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking));
  }
  if (status.ok() && event_ == nullptr) {
    status = Checked("cudaEventCreateWithFlags",
                     cudaEventCreateWithFlags(&event_, cudaEventDisableTiming));
  }
  *api = &nccl.api;
  *stream = stream_;
  return status;
}

DriverStatus NcclSession::Order(cudaStream_t main, NcclOrder order) {
  const bool nccl_waits = order == NcclOrder::kNcclWaits;
  const DriverStatus status =
      Checked("cudaEventRecord", cudaEventRecord(event_, nccl_waits ? main : stream_));
  if (!status.ok()) return status;
  return Checked("cudaStreamWaitEvent",
                 cudaStreamWaitEvent(nccl_waits ? stream_ : main, event_, cudaEventWaitDefault));
}

void NcclSession::Close() {
  if (event_ != nullptr) static_cast<void>(Checked("cudaEventDestroy", cudaEventDestroy(event_)));
  if (stream_ != nullptr) {
    static_cast<void>(Checked("cudaStreamDestroy", cudaStreamDestroy(stream_)));
  }
  *this = {};
}

}  // namespace thaw::impl::gpu
