// The only file that includes CUB, with one instantiation of each algorithm: they are slow to
// compile. The simulator has the standard library's algorithms in their place.
#ifdef __CUDACC__
#define CCCL_DISABLE_NVTX
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>
#else
#include <algorithm>
#include <numeric>
#include <vector>
#endif

#include "kernels/cuda/launch/device_code.h"
#include "kernels/cuda/reduce/family.h"
#include "kernels/cuda/reduce/sort_scan_args.h"

namespace thaw::impl::gpu {
namespace {

#ifdef __CUDACC__

void InclusiveSum(const InclusiveSumArgs& args, Queue& queue) {
  queue.Check(cub::DeviceScan::InclusiveSum(args.scratch.memory, *args.scratch.bytes, args.input,
                                            args.output, args.count, queue.stream()));
}

void SortPairs(const SortPairsArgs& args, Queue& queue) {
  queue.Check(cub::DeviceRadixSort::SortPairs(args.scratch.memory, *args.scratch.bytes, args.keys,
                                              args.sorted_keys, args.values, args.sorted_values,
                                              args.count, 0, args.key_bits, queue.stream()));
}

#else

void InclusiveSum(const InclusiveSumArgs& args, Queue& queue) {
  if (args.scratch.memory == nullptr) return;
  queue.Enqueue([=] { std::partial_sum(args.input, args.input + args.count, args.output); });
}

void SortPairs(const SortPairsArgs& args, Queue& queue) {
  if (args.scratch.memory == nullptr) {
    // CUB takes a second copy of the pairs, which a rehearsal of memory should see.
    *args.scratch.bytes = args.count * (sizeof(*args.keys) + sizeof(*args.values));
    return;
  }
  queue.Enqueue([=] {
    const uint64_t mask = ~uint64_t{0} >> (64 - args.key_bits);
    std::vector<std::pair<uint64_t, int64_t>> order(args.count);
    for (int64_t i = 0; i < args.count; ++i) order[i] = {args.keys[i] & mask, i};
    std::sort(order.begin(), order.end());
    for (int64_t i = 0; i < args.count; ++i) {
      args.sorted_keys[i] = args.keys[order[i].second];
      args.sorted_values[i] = args.values[order[i].second];
    }
  });
}

#endif

struct WritePosition {
  THAW_DEVICE void operator()(int64_t i) const { output[i] = i; }
  int64_t* output;
};

void CountUp(const CountUpArgs& args, Queue& queue) {
  queue.ForEach(args.count, WritePosition{args.output});
}

}  // namespace

void AddSortScanRoutines(RoutineTable& table) {
  table.Add(InclusiveSum);
  table.Add(SortPairs);
  table.Add(CountUp);
}

}  // namespace thaw::impl::gpu
