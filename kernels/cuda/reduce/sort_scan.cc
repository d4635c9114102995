#include "kernels/cuda/reduce/sort_scan.h"

#include <algorithm>
#include <bit>

#include "core/convert.h"
#include "kernels/cuda/reduce/sort_scan_args.h"

namespace thaw::impl::gpu {
namespace {

template <typename Args>
void LaunchWithScratch(Gpu& gpu, Args args) {
  size_t bytes = 0;
  args.scratch.bytes = &bytes;
  gpu.Launch(args);
  Tensor scratch = gpu.Allocate(DType::kUint8, {std::max<int64_t>(bytes, 1)});
  args.scratch.memory = gpu.Out(scratch);
  gpu.Launch(args);
}

}  // namespace

Tensor ExclusiveSum(Gpu& gpu, const Tensor& counts) {
  Tensor sums = gpu.Allocate(DType::kInt64, {counts.size() + 1});
  ZeroElements(sums, 0, 1);
  if (counts.size() == 0) return sums;
  LaunchWithScratch(
      gpu, InclusiveSumArgs{gpu.In<int64_t>(counts), gpu.Out<int64_t>(sums) + 1, counts.size()});
  return sums;
}

int64_t DownloadInt(const Tensor& tensor, int64_t index) {
  return IntAt(tensor.View(index, {}).OnHost());
}

SortedPairs StableSort(Gpu& gpu, const Tensor& keys, int key_bits, const Tensor& values) {
  const int64_t count = keys.size();
  SortedPairs sorted{gpu.Allocate(DType::kInt64, {count}), gpu.Allocate(DType::kInt64, {count})};
  if (count == 0) return sorted;
  Tensor carried = values;
  if (!carried.has_value()) {
    carried = gpu.Allocate(DType::kInt64, {count});
    gpu.Launch(CountUpArgs{gpu.Out<int64_t>(carried), count});
  }
  LaunchWithScratch(
      gpu, SortPairsArgs{gpu.In<uint64_t>(keys), gpu.In<int64_t>(carried),
                         gpu.Out<uint64_t>(sorted.keys), gpu.Out<int64_t>(sorted.values), count,
                         std::clamp(key_bits, 1, 64)});
  return sorted;
}

int KeyBitsFor(int64_t largest) { return std::bit_width(static_cast<uint64_t>(largest)); }

}  // namespace thaw::impl::gpu
