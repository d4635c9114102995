// Calls to cuDNN, each of which is checked:
//
//   const Dnn dnn(gpu, [&] { return Cat("an LSTM of ", units, " units"); });
//   const DnnOwner<DnnRnn> rnn = THAW_DNN_CREATE(dnn, RNNDescriptor);
//   THAW_DNN(dnn, RNNForward, dnn.handle(), rnn.get(), ...);
#ifndef THAW_KERNELS_CUDA_DEVICE_DNN_H_
#define THAW_KERNELS_CUDA_DEVICE_DNN_H_

#include <functional>
#include <memory>
#include <string>
#include <type_traits>

#include "kernels/cuda/device/gpu.h"
#include "kernels/cuda/driver/dnn.h"  // IWYU pragma: export

namespace thaw::impl::gpu {

// The error for a call to cuBLAS or cuDNN. RESOURCE_EXHAUSTED only where the library says so.
Status LibraryFailure(std::string_view call, std::string_view status, bool is_out_of_memory,
                      std::string_view configuration);

template <typename Descriptor>
struct DnnDeleter {
  void operator()(Descriptor descriptor) const { destroy(descriptor); }
  DnnStatus (*destroy)(Descriptor) = nullptr;
};
template <typename Descriptor>
using DnnOwner = std::unique_ptr<std::remove_pointer_t<Descriptor>, DnnDeleter<Descriptor>>;

// For one of kFloats.
DnnType DnnTypeOf(DType dtype);
// Tensor cores for halves, and never TF32.
DnnMath DnnMathOf(DType dtype);
// The factors alpha and beta that make a call overwrite its result.
const void* DnnOne(DType dtype);
const void* DnnZero();

// The tensor, or a copy where it is a view that starts at an address that cuDNN may refuse.
Tensor AlignedForDnn(const Tensor& tensor);

// Lives for one run of a kernel, as it also makes its GPU the thread's current one.
// Everything here throws StatusError.
class Dnn {
 public:
  // `describe` spells the configuration, for errors.
  Dnn(Gpu& gpu, std::function<std::string()> describe);

  const DnnApi& api() const { return *api_; }
  DnnHandle handle() const { return handle_; }
  std::string Describe() const { return describe_(); }

  void Check(const char* call, DnnStatus status) const;
  // The same, but false where cuDNN only lacks support.
  bool Supports(const char* call, DnnStatus status) const;

  // Sizes and strides must fit in an int.
  DnnOwner<DnnTensor> DescribeTensor(DType dtype, const Shape& sizes, const Shape& strides) const;
  // For a packed tensor. Whatever its layout, the sizes are images, channels and the spatial axes.
  DnnOwner<DnnTensor> DescribeImages(DType dtype, const Shape& sizes, bool channels_first) const;

  template <typename Descriptor>
  DnnOwner<Descriptor> Create(const char* call, DnnStatus (*create)(Descriptor*),
                              DnnStatus (*destroy)(Descriptor)) const {
    Descriptor descriptor = nullptr;
    Check(call, create(&descriptor));
    return {descriptor, {destroy}};
  }

 private:
  const DnnApi* api_ = nullptr;
  DnnHandle handle_ = nullptr;
  std::function<std::string()> describe_;
};

#define THAW_DNN(dnn, call, ...) (dnn).Check("cudnn" #call, (dnn).api().call(__VA_ARGS__))
// For a call that takes the handle first, which this passes.
#define THAW_DNN_SUPPORTS(dnn, call, ...) \
  (dnn).Supports("cudnn" #call, (dnn).api().call((dnn).handle(), __VA_ARGS__))
#define THAW_DNN_CREATE(dnn, kind) \
  (dnn).Create("cudnnCreate" #kind, (dnn).api().Create##kind, (dnn).api().Destroy##kind)

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_DEVICE_DNN_H_
