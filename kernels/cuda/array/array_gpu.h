#ifndef THAW_KERNELS_CUDA_ARRAY_ARRAY_GPU_H_
#define THAW_KERNELS_CUDA_ARRAY_ARRAY_GPU_H_

#include "kernels/array/device_loops.h"
#include "kernels/cuda/device/gpu.h"

namespace thaw::impl::gpu {

// The part of every GPU that runs the loops of the array ops.
class ArrayGpu : public Gpu, public DeviceLoops {
 public:
  // In copy.cc.
  void CopyView(const Tensor& from, const StridedView& source, Tensor& to,
                const StridedView& target) final;
  void JoinColumns(std::span<const Tensor> pieces, int64_t rows, Tensor& whole) final;
  void CutColumns(const Tensor& whole, int64_t rows, std::span<const Tensor> pieces) final;

  // In patterns.cc.
  void Extend(const Tensor& input, const Shape& before, const Beyond& beyond, Tensor& output) final;
  void FoldMirror(const Tensor& padded, int axis, int64_t before, int gap, Tensor& sums) final;
  void ReverseSequence(const Tensor& input, const Tensor& lengths, int batch_axis, int time_axis,
                       Tensor& output) final;
  void OneHot(const Tensor& indices, const Tensor& on, const Tensor& off, int axis,
              Tensor& output) final;
  void KeepBand(Tensor& matrices, int64_t below, int64_t above) final;

  // In rows.cc.
  void Gather(const Tensor& params, const Tensor& indices, const GatherSizes& sizes,
              Tensor& result) final;
  void GatherNd(const Tensor& params, const Tensor& vectors, BadIndices policy,
                Tensor& result) final;
  void Scatter(Tensor& target, const Tensor& indices, const GatherSizes& sizes, bool wraps,
               const Tensor& updates, ScatterMode mode) final;
  void ScatterNd(Tensor& target, const Tensor& vectors, BadIndices policy, const Tensor& updates,
                 ScatterMode mode) final;
  std::vector<Tensor> Partition(const Tensor& rows, const Tensor& partitions, int count) final;
  void CollectRows(const Tensor& addresses, Tensor& result) final;
};

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_ARRAY_ARRAY_GPU_H_
