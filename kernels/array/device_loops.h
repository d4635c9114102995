// An array op is written once for all devices. It checks its arguments, allocates its results, and
// leaves the loop over the elements to the device where the tensors are not in the host's memory.
#ifndef THAW_KERNELS_ARRAY_DEVICE_LOOPS_H_
#define THAW_KERNELS_ARRAY_DEVICE_LOOPS_H_

#include <cstdint>
#include <span>
#include <vector>

#include "core/device.h"
#include "kernels/array/gather.h"
#include "kernels/array/scatter.h"
#include "kernels/array/strided_view.h"

namespace thaw::impl {

// What lies beyond the ends of an axis.
struct Beyond {
  enum class Kind : uint8_t { kConstant, kMirror, kWrap };

  Kind kind = Kind::kConstant;
  int gap = 0;                    // How many elements at an edge a mirror leaves out.
  const Tensor* value = nullptr;  // The constant, which may be on the host.
};

// A Device with memory of its own implements this too. Shapes have been checked. Indices have not:
// a bad one fails the run later, with the CPU's error. Other failures throw StatusError.
class DeviceLoops {
 public:
  // Null for a tensor in the host's memory.
  static DeviceLoops* For(const Tensor& tensor) {
    Device* device = tensor.device();
    return device == nullptr ? nullptr : &dynamic_cast<DeviceLoops&>(*device);
  }

  virtual void CopyView(const Tensor& from, const StridedView& source, Tensor& to,
                        const StridedView& target) = 0;
  // Seen as matrices with that many rows, the pieces lie side by side from the left of `whole`.
  virtual void JoinColumns(std::span<const Tensor> pieces, int64_t rows, Tensor& whole) = 0;
  virtual void CutColumns(const Tensor& whole, int64_t rows, std::span<const Tensor> pieces) = 0;

  // Puts `input` at the position `before` in `output`, and fills the rest.
  virtual void Extend(const Tensor& input, const Shape& before, const Beyond& beyond,
                      Tensor& output) = 0;
  // Adds the margins of one axis to the elements that they mirror.
  virtual void FoldMirror(const Tensor& padded, int axis, int64_t before, int gap,
                          Tensor& sums) = 0;
  virtual void ReverseSequence(const Tensor& input, const Tensor& lengths, int batch_axis,
                               int time_axis, Tensor& output) = 0;
  virtual void OneHot(const Tensor& indices, const Tensor& on, const Tensor& off, int axis,
                      Tensor& output) = 0;
  // Zeroes what is farther from the diagonal. A negative distance has no end.
  virtual void KeepBand(Tensor& matrices, int64_t below, int64_t above) = 0;

  virtual void Gather(const Tensor& params, const Tensor& indices, const GatherSizes& sizes,
                      Tensor& result) = 0;
  virtual void GatherNd(const Tensor& params, const Tensor& vectors, BadIndices policy,
                        Tensor& result) = 0;
  // Updates the rows that Gather would read. With `wraps`, indices count modulo the limit.
  virtual void Scatter(Tensor& target, const Tensor& indices, const GatherSizes& sizes, bool wraps,
                       const Tensor& updates, ScatterMode mode) = 0;
  virtual void ScatterNd(Tensor& target, const Tensor& vectors, BadIndices policy,
                         const Tensor& updates, ScatterMode mode) = 0;
  // `rows` has one for each of `partitions`. This one waits, to learn the sizes.
  virtual std::vector<Tensor> Partition(const Tensor& rows, const Tensor& partitions,
                                        int count) = 0;
  // Row i of `result` comes from the device address `addresses[i]`, or is zero where that is null.
  // `addresses` is on the host.
  virtual void CollectRows(const Tensor& addresses, Tensor& result) = 0;

 protected:
  ~DeviceLoops() = default;
};

// For a result that belongs in the same memory as `tensor`.
inline Allocator& AllocatorBeside(const Tensor& tensor) {
  Device* device = tensor.device();
  return device == nullptr ? HostAllocator() : device->allocator();
}

}  // namespace thaw::impl

#endif  // THAW_KERNELS_ARRAY_DEVICE_LOOPS_H_
