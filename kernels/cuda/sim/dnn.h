// The stand-in for cuDNN, and what its parts share. A part defines a function for each call, with
// that call's name and parameters, and installs them all: THAW_DNN_RNN_CALLS(THAW_STAND_IN).
// Queued work must copy its descriptors, which the caller may change at once.
#ifndef THAW_KERNELS_CUDA_SIM_DNN_H_
#define THAW_KERNELS_CUDA_SIM_DNN_H_

#include <vector>

#include "core/dtype.h"
#include "kernels/cuda/driver/dnn.h"
#include "kernels/cuda/sim/stand_in.h"

namespace thaw::impl::gpu {

struct OpaqueDnnTensor {
  DnnType type = DnnType::kFloat;
  std::vector<int> sizes;  // Empty until it is set.
  std::vector<int> strides;
  DnnTensor real = nullptr;
};

namespace sim {

// Its handle is a Stream.
const DnnApi& DnnStandIn();
inline Stream& StreamOf(DnnHandle handle) { return *reinterpret_cast<Stream*>(handle); }

void InstallConvolutionCalls(DnnApi& api);
void InstallPoolingCalls(DnnApi& api);
void InstallBatchNormCalls(DnnApi& api);
void InstallRnnCalls(DnnApi& api);
#define THAW_STAND_IN(name, ...) Install<name>(api.name, [] { return "cudnn" #name; });

// Each refuses the call where its rule is broken.
void Require(bool holds, const char* rule, DnnStatus status = DnnStatus::kBadParam);
void RequireOnDevice(DnnHandle handle, const void* first, size_t bytes, const char* what,
                     size_t alignment = 16);

DType DTypeOf(DnnType type);
size_t BytesOf(DnnType type);
bool IsPacked(const OpaqueDnnTensor& tensor, bool channels_last);
// An alpha or a beta for tensors of that type.
double ReadFactor(DnnHandle handle, const void* factor, DnnType data);

// The installed cuDNN where THAW_SIM_REAL_CUDNN=1, and otherwise null. A descriptor that is
// created then has a `real` twin.
const DnnApi* RealDnn();
const DnnApi& LoadRealDnn();
void RequireRealSuccess(DnnStatus status);

// Repeats a call on a descriptor's twin, where it has one.
template <typename Descriptor, typename... Params, typename... Args>
void Mirror(DnnStatus (*DnnApi::*call)(Descriptor, Params...), Descriptor descriptor,
            Args... args) {
  Require(descriptor != nullptr, "a descriptor is null");
  if (descriptor->real != nullptr) {
    RequireRealSuccess((LoadRealDnn().*call)(descriptor->real, args...));
  }
}

template <typename Opaque>
void CreateDescriptor(DnnStatus (*DnnApi::*create)(Opaque**), Opaque** descriptor) {
  Opaque* real = nullptr;
  if (const DnnApi* api = RealDnn()) RequireRealSuccess((api->*create)(&real));
  *descriptor = new Opaque{.real = real};
}

template <typename Opaque>
void DestroyDescriptor(DnnStatus (*DnnApi::*destroy)(Opaque*), Opaque* descriptor) {
  Mirror(destroy, descriptor);
  delete descriptor;
}

}  // namespace sim
}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_SIM_DNN_H_
