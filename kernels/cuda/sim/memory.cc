#include "kernels/cuda/sim/memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "kernels/cuda/sim/touch_report.h"

namespace thaw::impl::gpu::sim {
namespace {

constexpr size_t kMargin = 256;         // Also the alignment of a block, as with cudaMalloc.
constexpr size_t kPageBytes = 1 << 16;  // A multiple of any system's.

size_t RoundUp(size_t bytes, size_t step) { return (bytes + step - 1) / step * step; }
size_t Footprint(size_t bytes) { return RoundUp(bytes, kMargin) + 2 * kMargin; }

bool IsPoisoned(const char* first, size_t bytes) {
  return static_cast<uint8_t>(*first) == kPoison && std::memcmp(first, first + 1, bytes - 1) == 0;
}

}  // namespace

Memory::Open::Open(Memory& memory) : memory_(memory) {
  if (memory_.openings_++ == 0) memory_.Protect(PROT_READ | PROT_WRITE);
}

Memory::Open::~Open() {
  if (--memory_.openings_ == 0) memory_.Protect(PROT_NONE);
}

// The host has to back every byte, so the simulated GPU can have no more than it has.
Memory::Memory()
    : total_bytes_(static_cast<size_t>(sysconf(_SC_PHYS_PAGES)) * getpagesize()),
      range_bytes_(2 * total_bytes_),
      base_(static_cast<char*>(mmap(nullptr, range_bytes_, PROT_NONE,
                                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0))) {
  if (base_ == MAP_FAILED) {
    total_bytes_ = 0;
    return;
  }
  end_ = base_;
  gaps_[base_] = range_bytes_;
  WatchRange(base_, range_bytes_);
}

Memory::~Memory() {
  if (base_ == MAP_FAILED) return;
  UnwatchRange(base_);
  munmap(base_, range_bytes_);
}

void Memory::Protect(int protection) const {
  if (end_ != nullptr && end_ != base_)
    mprotect(base_, RoundUp(end_ - base_, kPageBytes), protection);
}

void* Memory::Allocate(size_t bytes) {
  if (bytes > free_bytes()) return nullptr;
  const size_t footprint = Footprint(bytes);
  const auto gap =
      std::ranges::find_if(gaps_, [&](const auto& each) { return each.second >= footprint; });
  if (gap == gaps_.end()) return nullptr;
  const auto [first, room] = *gap;
  gaps_.erase(gap);
  if (room > footprint) gaps_[first + footprint] = room - footprint;
  end_ = std::max(end_, first + footprint);
  used_bytes_ += bytes;
  blocks_[first + kMargin] = bytes;

  // Opening only these pages keeps the cost of an allocation apart from the size of the rest.
  char* page = base_ + (first - base_) / kPageBytes * kPageBytes;
  const size_t page_bytes = RoundUp(first + footprint - page, kPageBytes);
  mprotect(page, page_bytes, PROT_READ | PROT_WRITE);
  std::memset(first, kPoison, footprint);
  if (openings_ == 0) mprotect(page, page_bytes, PROT_NONE);
  return first + kMargin;
}

bool Memory::Free(void* block) {
  const auto found = blocks_.find(static_cast<char*>(block));
  if (found == blocks_.end()) return false;
  used_bytes_ -= found->second;
  auto gap = gaps_.emplace(static_cast<char*>(block) - kMargin, Footprint(found->second)).first;
  blocks_.erase(found);
  if (gap != gaps_.begin() && std::prev(gap)->first + std::prev(gap)->second == gap->first) --gap;
  for (auto next = std::next(gap);
       next != gaps_.end() && gap->first + gap->second == next->first;) {
    gap->second += next->second;
    next = gaps_.erase(next);
  }
  return true;
}

bool Memory::Holds(const void* first, size_t bytes) const {
  auto block = blocks_.upper_bound(static_cast<const char*>(first));
  if (block == blocks_.begin()) return false;
  --block;
  const auto offset = static_cast<size_t>(static_cast<const char*>(first) - block->first);
  return offset <= block->second && bytes <= block->second - offset;
}

bool Memory::Retire(void* block, size_t used) {
  char* first = static_cast<char*>(block);
  const size_t after = Footprint(blocks_.at(first)) - kMargin - used;
  const bool is_intact = IsPoisoned(first - kMargin, kMargin) && IsPoisoned(first + used, after);
  std::memset(first - kMargin, kPoison, kMargin + used + (is_intact ? 0 : after));
  return is_intact;
}

}  // namespace thaw::impl::gpu::sim
