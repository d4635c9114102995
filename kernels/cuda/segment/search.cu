// Finding elements by their values: those that are not zero, and those that are new.
#include "kernels/cuda/reduce/fold.h"
#include "kernels/cuda/reduce/order_key.h"
#include "kernels/cuda/reduce/team.h"
#include "kernels/cuda/segment/family.h"
#include "kernels/cuda/segment/search_args.h"

namespace thaw::impl::gpu {
namespace {

struct SweepChunks {
  THAW_DEVICE void operator()(const Block& block) const {
    const Team warp(block, kWarpTeam);
    const int64_t first = warp.item() * kNonzeroChunk;
    if (first >= args.size) return;  // The whole warp, which never waits for the block.
    const int64_t end = std::min(first + kNonzeroChunk, args.size);
    if (args.counts != nullptr) {
      int count = 0;
      for (int64_t i = first + warp.member(); i < end; i += kWarpSize) count += IsNonzero(i);
      count = warp.Reduce(count, FoldPair{Fold::kSum});
      if (warp.member() == 0) args.counts[warp.item()] = count;
      return;
    }
    int64_t written = args.starts[warp.item()];
    const int64_t last = args.starts[warp.item() + 1];
    for (int64_t i = first + warp.member(); written < last; i += kWarpSize) {
      const int is_found = i < end && IsNonzero(i);
      const int through = warp.Scan(is_found, FoldPair{Fold::kSum});
      if (is_found != 0) args.positions[(written + through - 1) * args.stride] = i;
      written += warp.From(kWarpSize - 1, through);
    }
  }

  THAW_DEVICE bool IsNonzero(int64_t i) const {
    return OrderKey(args.input, args.dtype, i) != ZeroKey(args.dtype);
  }

  FindNonzerosArgs args;
};

void FindNonzeros(const FindNonzerosArgs& args, Queue& queue) {
  queue.ForBlocks(Team::GridFor(CountParts(args.size, kNonzeroChunk), kWarpTeam),
                  SweepChunks{args});
}

struct SplitPosition {
  THAW_DEVICE void operator()(int64_t i) const {
    int64_t* position = args.coordinates + i * args.rank + args.axis;
    const int64_t earlier = *position / args.axis_size;
    *position -= earlier * args.axis_size;
    position[-1] = earlier;
  }
  SplitOffAxisArgs args;
};

void SplitOffAxis(const SplitOffAxisArgs& args, Queue& queue) {
  queue.ForEach(args.count, SplitPosition{args});
}

// Equal slices meet in one slot of a hash table. It holds the number of slices minus the lowest of
// theirs, so that zero is an empty slot and the result does not depend on who came first.
struct ClaimSlot {
  THAW_DEVICE void operator()(int64_t slice) const {
    const int64_t count = args.slices.count;
    uint64_t hash = 0;
    const bool equals_itself = AllOf([&](int64_t offset) {
      const uint64_t key = KeyOf(slice, offset);
      hash = Mix(hash ^ key);
      return key != kNanKey || !IsAmong(kFloats, args.slices.dtype);
    });
    args.firsts[slice] = -1;
    for (; equals_itself; ++hash) {
      const int64_t slot = static_cast<int64_t>(hash) & (args.table_size - 1);
      const int64_t held = HeldAfterOffer(args.table + slot, count - slice);
      const int64_t rival = count - held;
      if (rival == slice ||
          AllOf([&](int64_t offset) { return KeyOf(slice, offset) == KeyOf(rival, offset); })) {
        if (slice < rival) AtomicMax(args.table + slot, count - slice);
        args.firsts[slice] = slot;
        return;
      }
    }
  }

  // The finaliser of SplitMix64.
  static constexpr uint64_t Mix(uint64_t x) {
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9U;
    x = (x ^ (x >> 27)) * 0x94d049bb133111ebU;
    return x ^ (x >> 31);
  }

  // Takes the slot if it is empty. Repeats of a common id only read.
  THAW_DEVICE static int64_t HeldAfterOffer(int64_t* slot, int64_t offer) {
    int64_t held = *static_cast<volatile int64_t*>(slot);
    if (held == 0) AtomicUpdate(slot, [&](int64_t old) { return held = old == 0 ? offer : old; });
    return held;
  }

  THAW_DEVICE uint64_t KeyOf(int64_t slice, int64_t offset) const {
    return OrderKey(args.slices.data, args.slices.dtype, slice * args.slices.inner + offset);
  }

  // Over the offsets of a slice's elements from its first.
  template <typename Test>
  THAW_DEVICE bool AllOf(Test test) const {
    const Slices& slices = args.slices;
#pragma unroll 1
    for (int64_t outer = 0; outer < slices.outer; ++outer) {
#pragma unroll 1
      for (int64_t inner = 0; inner < slices.inner; ++inner) {
        if (!test(outer * slices.count * slices.inner + inner)) return false;
      }
    }
    return true;
  }

  FindFirstsArgs args;
};

struct ReadSlot {
  THAW_DEVICE void operator()(int64_t slice) const {
    const int64_t slot = args.firsts[slice];
    const int64_t first = slot < 0 ? slice : args.slices.count - args.table[slot];
    args.firsts[slice] = first;
    args.is_first[slice] = first == slice;
  }
  FindFirstsArgs args;
};

void FindFirsts(const FindFirstsArgs& args, Queue& queue) {
  queue.ForEach(args.slices.count, ClaimSlot{args});
  queue.ForEach(args.slices.count, ReadSlot{args});
}

// Item i numbers slice i and copies element i, of those that exist.
struct WriteUniqueItem {
  THAW_DEVICE void operator()(int64_t i) const {
    const Slices& slices = args.slices;
    if (i < slices.count) Number(i);
    if (i >= slices.outer * slices.count * slices.inner) return;
    const int64_t line = i / slices.inner;
    const int64_t outer = line / slices.count;
    const int64_t slice = line - outer * slices.count;
    if (args.firsts[slice] != slice) return;
    const int64_t to_line = outer * args.unique_count + args.firsts_before[slice];
    CopyElement(slices.data, i, args.unique, i + (to_line - line) * slices.inner, slices.width);
  }

  THAW_DEVICE void Number(int64_t slice) const {
    const int64_t id = args.firsts_before[args.firsts[slice]];
    Store(args.ids, args.index_type, slice, id);
    if (args.counts == nullptr) return;
    if (args.index_type == DType::kInt32) {
      AtomicAdd(static_cast<int32_t*>(args.counts) + id, 1);
    } else {
      AtomicAdd(static_cast<int64_t*>(args.counts) + id, int64_t{1});
    }
  }

  WriteUniqueArgs args;
};

void WriteUnique(const WriteUniqueArgs& args, Queue& queue) {
  const Slices& slices = args.slices;
  queue.ForEach(slices.count * std::max<int64_t>(slices.outer * slices.inner, 1),
                WriteUniqueItem{args});
}

}  // namespace

void AddSearchRoutines(RoutineTable& table) {
  table.Add(FindNonzeros);
  table.Add(SplitOffAxis);
  table.Add(FindFirsts);
  table.Add(WriteUnique);
}

}  // namespace thaw::impl::gpu
