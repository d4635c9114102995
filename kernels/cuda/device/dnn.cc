#include "kernels/cuda/device/dnn.h"

#include <limits>
#include <utility>
#include <vector>

#include "kernels/cuda/device/making_room.h"

namespace thaw::impl::gpu {

Status LibraryFailure(std::string_view call, std::string_view status, bool is_out_of_memory,
                      std::string_view configuration) {
  if (is_out_of_memory) {
    return ResourceExhausted(call, " ran out of memory (", status, ") for ", configuration);
  }
  return Internal(call, " failed with ", status, " for ", configuration);
}

DnnType DnnTypeOf(DType dtype) {
  if (dtype == DType::kFloat) return DnnType::kFloat;
  if (dtype == DType::kDouble) return DnnType::kDouble;
  return dtype == DType::kHalf ? DnnType::kHalf : DnnType::kBfloat16;
}

DnnMath DnnMathOf(DType dtype) {
  if (dtype == DType::kFloat) return DnnMath::kFma;
  return dtype == DType::kDouble ? DnnMath::kDefault : DnnMath::kTensorOp;
}

const void* DnnOne(DType dtype) {
  static constexpr double kDoubleOne = 1;
  static constexpr float kFloatOne = 1;
  return dtype == DType::kDouble ? static_cast<const void*>(&kDoubleOne) : &kFloatOne;
}

const void* DnnZero() {
  static constexpr double kZero = 0;  // As a float too.
  return &kZero;
}

Tensor AlignedForDnn(const Tensor& tensor) {
  constexpr uintptr_t kAlignment = 16;
  const bool is_aligned = reinterpret_cast<uintptr_t>(tensor.data<void>()) % kAlignment == 0;
  return is_aligned ? tensor : tensor.Clone();
}

Dnn::Dnn(Gpu& gpu, std::function<std::string()> describe) : describe_(std::move(describe)) {
  void* handle = nullptr;
  CallMakingRoom(gpu, [&] { return gpu.driver().OpenDnn(&api_, &handle); });
  handle_ = static_cast<DnnHandle>(handle);
}

void Dnn::Check(const char* call, DnnStatus status) const {
  if (status == DnnStatus::kSuccess) return;
  char reason[1024] = "";
  api_->GetLastErrorString(reason, sizeof(reason));
  const std::string name = api_->GetErrorString(status);
  throw StatusError(LibraryFailure(
      call, *reason == '\0' ? name : Cat(name, " (", std::string_view(reason), ")"),
      status == DnnStatus::kDeviceAllocationFailed || status == DnnStatus::kHostAllocationFailed,
      describe_()));
}

bool Dnn::Supports(const char* call, DnnStatus status) const {
  if (KindOf(status) == DnnStatus::kNotSupported) return false;
  Check(call, status);
  return true;
}

DnnOwner<DnnTensor> Dnn::DescribeTensor(DType dtype, const Shape& sizes,
                                        const Shape& strides) const {
  if (sizes.num_elements() > std::numeric_limits<int>::max()) {
    throw StatusError(Unimplemented("a tensor of shape ", sizes, " is beyond cuDNN's limit of ",
                                    "2^31 elements, for ", describe_()));
  }
  DnnOwner<DnnTensor> tensor = THAW_DNN_CREATE(*this, TensorDescriptor);
  THAW_DNN(*this, SetTensorNdDescriptor, tensor.get(), DnnTypeOf(dtype), sizes.rank(),
           std::vector<int>(sizes.begin(), sizes.end()).data(),
           std::vector<int>(strides.begin(), strides.end()).data());
  return tensor;
}

DnnOwner<DnnTensor> Dnn::DescribeImages(DType dtype, const Shape& sizes,
                                        bool channels_first) const {
  Shape strides = sizes.Strides();
  if (!channels_first) {
    strides[1] = 1;
    for (int axis = 2; axis < sizes.rank(); ++axis) strides[axis] *= sizes[1];
  }
  return DescribeTensor(dtype, sizes, strides);
}

}  // namespace thaw::impl::gpu
