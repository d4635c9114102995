// A thread makes the numbers of one Philox block, with the CPU's code.
#include <cfloat>
#include <cmath>

#include "kernels/cuda/elementwise/lanes.h"
#include "kernels/cuda/random/draw_args.h"
#include "kernels/cuda/random/family.h"
#include "kernels/math/search.h"

namespace thaw::impl::gpu {
namespace {

template <typename T>
constexpr int64_t GroupsFor(const RandomOutput& output) {
  constexpr int64_t kSize = Group<T>().size();
  return (output.count + kSize - 1) / kSize;
}

// The last group may be too long for what is left of the output.
template <typename Stored, typename T>
THAW_DEVICE void WriteGroup(const RandomOutput& output, int64_t index, const Group<T>& group) {
  constexpr int kSize = Group<T>().size();
  Stored* to = static_cast<Stored*>(output.values) + index * kSize;
  const int64_t left = output.count - index * kSize;
  struct alignas(kSize * sizeof(Stored)) Pack {
    Stored at[kSize];
  } pack;
#pragma unroll
  for (int k = 0; k < kSize; ++k) pack.at[k] = ConvertLane<Stored>(group[k]);
  if (left >= kSize && reinterpret_cast<uintptr_t>(to) % alignof(Pack) == 0) {
    *reinterpret_cast<Pack*>(to) = pack;
    return;
  }
#pragma unroll
  for (int k = 0; k < kSize; ++k) {
    if (k < left) to[k] = pack.at[k];
  }
}

template <typename T>
struct DrawRealGroup {
  THAW_DEVICE Group<T> Draw(int64_t index) const {
    const Philox& stream = args.output.stream;
    if (args.distribution == RealDistribution::kTruncatedNormal) {
      return TruncatedNormalGroup<T>(stream, index);
    }
    const PhiloxBlock block = stream.BlockAt(index);
    if (args.distribution == RealDistribution::kNormal) return NormalGroup<T>(block);
    return UniformGroup<T>(block, args.output.dtype);
  }

  THAW_DEVICE void operator()(int64_t index) const {
    const Group<T> group = Draw(index);
    ForStoredType<T>(args.output.dtype, [&](auto stored) {
      WriteGroup<decltype(stored), T>(args.output, index, group);
    });
  }
  DrawRealsArgs args;
};

void DrawReals(const DrawRealsArgs& args, Queue& queue) {
  ForComputeType<kWideFloats>(args.output.dtype, queue, [&]<typename T>() {
    queue.ForEach(GroupsFor<T>(args.output), DrawRealGroup<T>{args});
  });
}

template <typename Bits>
struct DrawIntegerGroup {
  THAW_DEVICE void operator()(int64_t index) const {
    const PhiloxBlock block = args.output.stream.BlockAt(index);
    WriteGroup<Bits, Bits>(args.output, index, IntegerGroup<Bits>(block, args.range));
  }
  DrawIntegersArgs args;
};

void DrawIntegers(const DrawIntegersArgs& args, Queue& queue) {
  if (args.output.dtype == DType::kInt32 || args.output.dtype == DType::kUint32) {
    queue.ForEach(GroupsFor<uint32_t>(args.output), DrawIntegerGroup<uint32_t>{args});
  } else {
    queue.ForEach(GroupsFor<uint64_t>(args.output), DrawIntegerGroup<uint64_t>{args});
  }
}

// A block takes a row, and each thread sums a stretch of it. The stretches are then chained in
// order: a tree's rounding could make the sums fall, or give a forbidden class some weight.
struct AccumulateWeights {
  THAW_DEVICE void operator()(const Block& block) const {
    const int64_t classes = args.classes;
    double* row = args.logits + block.index() * classes;
    double largest = -DBL_MAX;
    for (int64_t i = block.thread(); i < classes; i += block.threads()) {
      if (std::isfinite(row[i]) && row[i] > largest) largest = row[i];
    }
    largest = BlockReduce(block, largest, [](double a, double b) { return a < b ? b : a; });

    const int64_t stretch = (classes + block.threads() - 1) / block.threads();
    const int64_t begin = block.thread() * stretch;
    const int64_t end = begin + stretch < classes ? begin + stretch : classes;
    double total = 0;
    for (int64_t i = begin; i < end; ++i) {
      if (std::isfinite(row[i])) total += std::exp(row[i] - largest);
      row[i] = total;
    }
    auto* totals = SharedMemory<double>(block);
    totals[block.thread()] = total;
    block.Sync();
    double before = 0;
    for (int thread = 0; thread < block.thread(); ++thread) before += totals[thread];
    for (int64_t i = begin; i < end; ++i) row[i] += before;
  }
  DrawClassesArgs args;
};

struct DrawClass {
  THAW_DEVICE void operator()(int64_t i) const {
    const double* sums = args.logits + i / samples_in_row * args.classes;
    const Group<double> units = UniformGroup<double>(args.output.stream.BlockAt(i / 2));
    const double drawn = (i % 2 == 0 ? units[0] : units[1]) * sums[args.classes - 1];
    Store(args.output.values, args.output.dtype, i,
          CountBoundsBefore<true>(sums, args.classes, drawn));
  }
  DrawClassesArgs args;
  int64_t samples_in_row;
};

void DrawClasses(const DrawClassesArgs& args, Queue& queue) {
  constexpr int64_t kMostClassesForWarp = 512;
  const int threads = args.classes <= kMostClassesForWarp ? kWarpSize : 256;
  queue.ForBlocks({args.rows, threads, threads * sizeof(double)}, AccumulateWeights{args});
  queue.ForEach(args.output.count, DrawClass{args, args.output.count / args.rows});
}

}  // namespace

void AddRandomRoutines(RoutineTable& table) {
  table.Add(DrawReals);
  table.Add(DrawIntegers);
  table.Add(DrawClasses);
}

}  // namespace thaw::impl::gpu
