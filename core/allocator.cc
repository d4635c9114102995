#include "core/allocator.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <mutex>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "core/memory_guard.h"
#include "core/memory_meter.h"

#ifndef __has_feature  // Clang's, and GCC's from version 14.
#define __has_feature(feature) 0
#endif

namespace thaw::impl {
namespace {

#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
constexpr bool kRecycles = false;  // Recycling would hide overruns and use after free.
#else
constexpr bool kRecycles = true;
#endif

// Small sizes are rounded up to one of four steps between powers of two, which wastes under a
// quarter.
constexpr int kStepBits = 2;
constexpr size_t kSmallest = kAlignment << kStepBits;

constexpr int ClassOf(size_t bytes) {
  if (bytes <= kSmallest) return 0;
  const int shift = static_cast<int>(std::bit_width(bytes - 1)) - 1 - kStepBits;
  const auto step = static_cast<int>((bytes - 1) >> shift) - (1 << kStepBits);
  return ((shift - std::countr_zero(kAlignment)) << kStepBits) + step + 1;
}

constexpr size_t BytesOf(int size_class) {
  const size_t steps = (1 << kStepBits) + (size_class & ((1 << kStepBits) - 1));
  return (steps * kAlignment) << (size_class >> kStepBits);
}

static_assert(BytesOf(ClassOf(257)) == 320 && BytesOf(ClassOf(512)) == 512);

constexpr size_t kLargestSmall = size_t{64} << 10;
constexpr int kSmallClasses = ClassOf(kLargestSmall) + 1;

// Large ones have finer steps, as the end of a block in a huge page takes memory even if untouched.
constexpr size_t LargeBlockFor(size_t bytes) {
  const size_t step = std::bit_floor(bytes) / 64;
  return (bytes + step - 1) & ~(step - 1);
}

// Small blocks, kept by the thread that freed them, so that no lock is taken.
class ThreadCache {
 public:
  ~ThreadCache() {
    Clear();
    room_ = 0;  // Destructors that run after this one free directly.
  }

  void* Pop(int size_class) {
    void* block = heads_[size_class];
    if (block == nullptr) return nullptr;
    heads_[size_class] = *static_cast<void**>(block);
    room_ += BytesOf(size_class);
    return block;
  }

  bool Push(int size_class, void* block) {
    if (room_ < BytesOf(size_class)) [[unlikely]] {
      Clear();  // What fills it may be of sizes that only an earlier model needed.
      if (room_ < BytesOf(size_class)) return false;
    }
    room_ -= BytesOf(size_class);
    *static_cast<void**>(block) = std::exchange(heads_[size_class], block);
    return true;
  }

 private:
  void Clear() {
    for (int size_class = 0; size_class < kSmallClasses; ++size_class) {
      while (void* block = Pop(size_class)) std::free(block);
    }
  }

  std::array<void*, kSmallClasses> heads_ = {};
  size_t room_ = size_t{8} << 20;
};

thread_local ThreadCache thread_cache;

// Large blocks come straight from the kernel. A run needs other sizes at other times, so the pool
// may hold twice what was ever in use at once. Beyond that it forgets the oldest blocks first.
class LargePool {
 public:
  void* Allocate(size_t bytes) {
    std::unique_lock lock(mutex_);
    void* block = TakeKept(bytes);
    if (block == nullptr) {
      const size_t promised = in_use_;
      lock.unlock();
      if (!MayTakeMemory(bytes, promised)) return nullptr;
      lock.lock();
      block = Map(bytes);
    }
    if (block == nullptr) return nullptr;
    in_use_ += bytes;
    peak_ = std::max(peak_, in_use_);
    return block;
  }

  void Free(void* block, size_t bytes) {
    const std::lock_guard lock(mutex_);
    in_use_ -= bytes;
    kept_.push_back({static_cast<char*>(block), RoundUp(bytes, getpagesize())});
    kept_bytes_ += kept_.back().bytes;
    while (kept_bytes_ + in_use_ > 2 * peak_ || kept_.size() > kMostBlocks) DropOldest();
  }

  void Trim() {
    const std::lock_guard lock(mutex_);
    while (!kept_.empty()) DropOldest();
    peak_ = in_use_;
  }

 private:
  struct Block {
    char* start;
    size_t bytes;
  };
  static constexpr size_t kMostBlocks = 2048;  // Bounds the search.

  // Blocks are cut from ranges of huge pages, because weights outrun the TLB and small pages are
  // slow to fault in. Each block can still be unmapped by itself.
  void* Map(size_t bytes) {
    bytes = RoundUp(bytes, getpagesize());
    if (bytes > room_ && !MapRange(bytes)) return nullptr;
    room_ -= bytes;
    return std::exchange(next_, next_ + bytes);
  }

  bool MapRange(size_t least) {
    constexpr size_t kHugePage = size_t{2} << 20;
    constexpr size_t kUsualRange = size_t{64} << 20;
    const size_t bytes = std::max(RoundUp(least, kHugePage), kUsualRange) + kHugePage;
    void* range = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (range == MAP_FAILED) return false;
    if (room_ > 0) munmap(next_, room_);
    madvise(range, bytes, MADV_HUGEPAGE);
    const auto address = reinterpret_cast<uintptr_t>(range);
    const size_t lead = RoundUp(address, kHugePage) - address;
    if (lead > 0) munmap(range, lead);
    next_ = static_cast<char*>(range) + lead;
    room_ = bytes - lead;
    return true;
  }

  static size_t RoundUp(size_t bytes, size_t step) { return (bytes + step - 1) / step * step; }

  // A model may need more sizes than the pool can keep, so blocks are cut and joined to fit.
  void* TakeKept(size_t bytes) {
    bytes = RoundUp(bytes, getpagesize());
    if (bytes > kept_bytes_) return nullptr;
    Block* block = BestFit(bytes);
    if (block == nullptr) {
      JoinNeighbours();
      block = BestFit(bytes);
    }
    if (block == nullptr) return nullptr;
    char* start = std::exchange(block->start, block->start + bytes);
    block->bytes -= bytes;
    if (block->bytes == 0) kept_.erase(kept_.begin() + (block - kept_.data()));
    kept_bytes_ -= bytes;
    return start;
  }

  // Of equals, the latest, which may still be in a cache.
  Block* BestFit(size_t bytes) {
    Block* best = nullptr;
    for (size_t i = kept_.size(); i-- > 0;) {
      Block& block = kept_[i];
      if (block.bytes == bytes) return &block;
      if (block.bytes > bytes && (best == nullptr || block.bytes < best->bytes)) best = &block;
    }
    return best;
  }

  void JoinNeighbours() {
    std::ranges::sort(kept_, {}, &Block::start);
    size_t count = 0;
    for (const Block block : kept_) {
      if (count > 0 && kept_[count - 1].start + kept_[count - 1].bytes == block.start) {
        kept_[count - 1].bytes += block.bytes;
      } else {
        kept_[count++] = block;
      }
    }
    kept_.resize(count);
  }

  void DropOldest() {
    munmap(kept_.front().start, kept_.front().bytes);
    kept_bytes_ -= kept_.front().bytes;
    kept_.erase(kept_.begin());
  }

  std::mutex mutex_;
  char* next_ = nullptr;  // The unused end of the latest range.
  size_t room_ = 0;
  // Never on the heap: freeing must not fail, and `new` may call Trim.
  absl::InlinedVector<Block, kMostBlocks + 1> kept_;
  size_t kept_bytes_ = 0;
  size_t in_use_ = 0;
  size_t peak_ = 0;
};

class RecyclingAllocator final : public Allocator, public Metered {
 public:
  void* Allocate(size_t bytes) override {
    if (bytes > (SIZE_MAX >> 2)) return nullptr;
    void* block = kRecycles ? Recycle(bytes) : TakeFromHeap(bytes);
    if (block != nullptr) meter().Count(ElementBytes(bytes));
    return block;
  }

  void Free(void* block, size_t bytes) override {
    meter().Count(-ElementBytes(bytes));
    const int size_class = ClassOf(bytes);
    if (kRecycles && size_class >= kSmallClasses) {
      large_.Free(block, LargeBlockFor(bytes));
    } else if (!kRecycles || !thread_cache.Push(size_class, block)) {
      std::free(block);
    }
  }

  std::string DescribeUse() const override {
    const Status refusal = TakeMemoryRefusal();
    return refusal.ok() ? "" : Cat("; ", MessageOf(refusal));
  }

  void Trim() { large_.Trim(); }

 private:
  static void* TakeFromHeap(size_t bytes) {
    void* block = nullptr;
    return MayTakeMemory(bytes) && posix_memalign(&block, kAlignment, bytes) == 0 ? block : nullptr;
  }

  void* Recycle(size_t bytes) {
    const int size_class = ClassOf(bytes);
    if (size_class >= kSmallClasses) return large_.Allocate(LargeBlockFor(bytes));
    void* block = thread_cache.Pop(size_class);
    return block != nullptr ? block : TakeFromHeap(BytesOf(size_class));
  }

  // Each block starts with its tensor's header.
  static int64_t ElementBytes(size_t bytes) { return static_cast<int64_t>(bytes - kAlignment); }

  LargePool large_;
};

RecyclingAllocator& TheAllocator() {
  // Never destroyed, as tensors may outlive static destruction. Not from `new`, which may call
  // here.
  alignas(RecyclingAllocator) static std::array<std::byte, sizeof(RecyclingAllocator)> storage;
  static auto* allocator = new (storage.data()) RecyclingAllocator;
  return *allocator;
}

}  // namespace

Allocator& HostAllocator() { return TheAllocator(); }

void TrimHostAllocator() { TheAllocator().Trim(); }

}  // namespace thaw::impl
