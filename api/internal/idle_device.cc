#include "api/internal/idle_device.h"

#include "kernels/array/device_loops.h"
#include "kernels/containers/item_math.h"

namespace thaw::impl {
namespace {

// NOLINTBEGIN(readability-named-parameter)
class IdleDevice final : public PhantomDevice, public DeviceLoops, public ItemMath {
 public:
  using PhantomDevice::PhantomDevice;

  void AddItems(const Tensor&, const Tensor&, Tensor&) override {}
  void JoinItems(std::span<const Tensor>, Tensor&) override {}

  void CopyView(const Tensor&, const StridedView&, Tensor&, const StridedView&) override {}
  void JoinColumns(std::span<const Tensor>, int64_t, Tensor&) override {}
  void CutColumns(const Tensor&, int64_t, std::span<const Tensor>) override {}
  void Extend(const Tensor&, const Shape&, const Beyond&, Tensor&) override {}
  void FoldMirror(const Tensor&, int, int64_t, int, Tensor&) override {}
  void ReverseSequence(const Tensor&, const Tensor&, int, int, Tensor&) override {}
  void OneHot(const Tensor&, const Tensor&, const Tensor&, int, Tensor&) override {}
  void KeepBand(Tensor&, int64_t, int64_t) override {}
  void Gather(const Tensor&, const Tensor&, const GatherSizes&, Tensor&) override {}
  void GatherNd(const Tensor&, const Tensor&, BadIndices, Tensor&) override {}
  void Scatter(Tensor&, const Tensor&, const GatherSizes&, bool, const Tensor&,
               ScatterMode) override {}
  void ScatterNd(Tensor&, const Tensor&, BadIndices, const Tensor&, ScatterMode) override {}
  void CollectRows(const Tensor&, Tensor&) override {}
  std::vector<Tensor> Partition(const Tensor&, const Tensor&, int) override {
    throw StatusError(Unimplemented("the sizes of partitions depend on values"));
  }
};
// NOLINTEND(readability-named-parameter)

}  // namespace

std::unique_ptr<PhantomDevice> MakeIdleDevice(DeviceName name, ThreadPool& pool) {
  return std::make_unique<IdleDevice>(std::move(name), pool);
}

}  // namespace thaw::impl
