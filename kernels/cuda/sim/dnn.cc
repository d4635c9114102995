#include "kernels/cuda/sim/dnn.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <limits>
#include <numeric>
#include <string_view>

#include "kernels/cuda/driver/shared_library.h"

namespace thaw::impl::gpu::sim {
namespace {

void CreateTensorDescriptor(DnnTensor* tensor) {
  CreateDescriptor(&DnnApi::CreateTensorDescriptor, tensor);
}

void DestroyTensorDescriptor(DnnTensor tensor) {
  DestroyDescriptor(&DnnApi::DestroyTensorDescriptor, tensor);
}

void SetTensorNdDescriptor(DnnTensor tensor, DnnType type, int rank, const int* sizes,
                           const int* strides) {
  Require(rank >= 3 && rank <= 8, "a tensor must have 3 to 8 axes", DnnStatus::kNotSupported);
  int64_t span = 1;
  for (int i = 0; i < rank; ++i) {
    Require(sizes[i] > 0 && strides[i] > 0, "sizes and strides must be positive");
    span += int64_t{sizes[i] - 1} * strides[i];
    Require(span <= std::numeric_limits<int>::max(), "a tensor spans 2^31 elements or more",
            DnnStatus::kNotSupported);
  }
  Mirror(&DnnApi::SetTensorNdDescriptor, tensor, type, rank, sizes, strides);
  *tensor = {type, {sizes, sizes + rank}, {strides, strides + rank}, tensor->real};
}

const char* DnnStatusName(DnnStatus status) {
  if (status == DnnStatus::kDeviceAllocationFailed) {
    return "CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED";
  }
  if (KindOf(status) == DnnStatus::kBadParam) return "CUDNN_STATUS_BAD_PARAM";
  if (KindOf(status) == DnnStatus::kNotSupported) return "CUDNN_STATUS_NOT_SUPPORTED";
  if (KindOf(status) == DnnStatus::kExecutionFailed) return "CUDNN_STATUS_EXECUTION_FAILED";
  return "CUDNN_STATUS_INTERNAL_ERROR";
}

void TakeLastRefusal(char* text, size_t capacity) {
  std::snprintf(text, capacity, "%s", LastRefusal().c_str());
  LastRefusal().clear();
}

}  // namespace

const DnnApi& DnnStandIn() {
  static const DnnApi kApi = [] {
    DnnApi api = {.GetErrorString = DnnStatusName, .GetLastErrorString = TakeLastRefusal};
    THAW_DNN_TENSOR_CALLS(THAW_STAND_IN)
    InstallConvolutionCalls(api);
    InstallPoolingCalls(api);
    InstallBatchNormCalls(api);
    InstallRnnCalls(api);
    return api;
  }();
  return kApi;
}

void Require(bool holds, const char* rule, DnnStatus status) {
  if (!holds) throw Refusal{static_cast<int>(status), rule};
}

void RequireOnDevice(DnnHandle handle, const void* first, size_t bytes, const char* what,
                     size_t alignment) {
  if (HoldsAligned(StreamOf(handle), first, bytes, alignment)) return;
  Require(false, (std::string(what) + " is misaligned, or not in the GPU's memory").c_str());
}

DType DTypeOf(DnnType type) {
  if (type == DnnType::kFloat) return DType::kFloat;
  if (type == DnnType::kDouble) return DType::kDouble;
  return type == DnnType::kHalf ? DType::kHalf : DType::kBfloat16;
}

size_t BytesOf(DnnType type) {
  return type == DnnType::kDouble ? 8 : type == DnnType::kFloat ? 4 : 2;
}

bool IsPacked(const OpaqueDnnTensor& tensor, bool channels_last) {
  std::vector<int> order(tensor.sizes.size());
  std::iota(order.begin(), order.end(), 0);
  if (channels_last) std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  int64_t stride = 1;
  for (auto axis = order.rbegin(); axis != order.rend(); stride *= tensor.sizes[*axis++]) {
    if (tensor.strides[*axis] != stride) return false;
  }
  return true;
}

double ReadFactor(DnnHandle handle, const void* factor, DnnType data) {
  Require(factor != nullptr && !StreamOf(handle).Holds(factor, 1), "a factor is not on the host");
  return data == DnnType::kDouble ? *static_cast<const double*>(factor)
                                  : *static_cast<const float*>(factor);
}

const DnnApi& LoadRealDnn() {
  static const DnnApi kReal = [] {
    SharedLibrary library(kDnnLibraryName);
    const DnnApi api = BindDnnApi(library);
    Require(library.error().empty(), library.error().c_str(), DnnStatus::kInternalError);
    return api;
  }();
  return kReal;
}

const DnnApi* RealDnn() {
  const char* wanted = std::getenv("THAW_SIM_REAL_CUDNN");
  return wanted != nullptr && std::string_view(wanted) == "1" ? &LoadRealDnn() : nullptr;
}

// As an internal error, which no caller works around.
void RequireRealSuccess(DnnStatus status) {
  if (status == DnnStatus::kSuccess) return;
  char reason[512] = "";
  LoadRealDnn().GetLastErrorString(reason, sizeof(reason));
  throw Refusal{static_cast<int>(DnnStatus::kInternalError),
                std::string("the real cuDNN answers ") + LoadRealDnn().GetErrorString(status) +
                    ": " + reason};
}

}  // namespace thaw::impl::gpu::sim
