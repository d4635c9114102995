// A GPU as a session's kernels see it, the same over hardware and over the simulator.
#ifndef THAW_KERNELS_CUDA_DEVICE_GPU_H_
#define THAW_KERNELS_CUDA_DEVICE_GPU_H_

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <type_traits>
#include <typeinfo>
#include <vector>

#include "core/kernel.h"
#include "kernels/cuda/device/check.h"
#include "kernels/cuda/driver/fault.h"

namespace thaw::impl::gpu {

// A session prepares and runs GPU kernels on one thread at a time. The methods that return no
// Status throw StatusError.
class Gpu : public Device {
 public:
  // `context` is a PrepareContext or KernelContext of a GPU kernel.
  template <typename Context>
  static Gpu& Of(const Context& context) {
    return static_cast<Gpu&>(context.device());
  }

  virtual Driver& driver() = 0;
  virtual int multiprocessors() const = 0;

  // Scratch memory may be dropped as soon as the work that uses it is queued.
  Tensor Allocate(DType dtype, Shape shape) { return {dtype, std::move(shape), allocator()}; }
  Tensor Zeros(DType dtype, Shape shape) {
    return Tensor::Zeros(dtype, std::move(shape), allocator());
  }

  // The addresses to give to device code. They refuse a tensor that is somewhere else.
  template <typename T = void>
  const T* In(const Tensor& tensor) const {
    CheckHolds(tensor);
    return tensor.data<T>();
  }
  template <typename T = void>
  T* Out(Tensor& tensor) const {
    CheckHolds(tensor);
    return tensor.data<T>();
  }

  // Queues the routine that takes an Args; see launch/routine_table.h.
  template <typename Args>
  void Launch(const Args& args) {
    static_assert(std::is_trivially_copyable_v<Args>);
    ThrowIfFailed(driver().Launch(typeid(Args).name(), &args, sizeof(Args)));
  }

  // For a routine that checks elements as it goes. If it raises the fault, the run fails with what
  // `explain` returns for host copies of `evidence`: the CPU's own check, so the CPU's own error.
  virtual Fault DeferCheck(std::vector<Tensor> evidence,
                           std::function<Status(std::span<const Tensor>)> explain) = 0;

  // This GPU's one T, built from the GPU on first use: a library's handle, a cache of descriptors.
  template <typename T>
  T& Companion() {
    std::shared_ptr<void>& companion = FindCompanion(typeid(T));
    if (companion == nullptr) companion = std::make_shared<T>(*this);
    return *static_cast<T*>(companion.get());
  }

 private:
  virtual std::shared_ptr<void>& FindCompanion(const std::type_info& type) = 0;

  void CheckHolds(const Tensor& tensor) const {
    if (tensor.device() != this && tensor.size() > 0) [[unlikely]] {
      throw StatusError(Internal("a kernel on ", name(), " was about to use ", tensor,
                                 ", which is not in that device's memory"));
    }
  }
};

// It holds at most `memory_cap` bytes, and gives them all back when it is destroyed.
StatusOr<std::unique_ptr<Gpu>> MakeGpu(std::unique_ptr<Driver> driver, int index, size_t memory_cap,
                                       ThreadPool& host_pool);

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_DEVICE_GPU_H_
