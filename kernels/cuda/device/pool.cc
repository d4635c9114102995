#include "kernels/cuda/device/pool.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <utility>
#include <vector>

#include "core/bytes.h"
#include "kernels/cuda/device/check.h"

namespace thaw::impl::gpu {
namespace {

constexpr size_t kGranule = 256;  // What cudaMalloc aligns to.
// In place of a watch. Nothing but its recording knows the address of such a block.
constexpr uint64_t kReserved = ~uint64_t{0};

size_t RoundUp(size_t bytes, size_t step) { return (bytes + step - 1) / step * step; }

// Sixteen sizes to each doubling, so that batches of changing length find blocks to reuse.
size_t RoomyCapacity(size_t bytes) {
  return RoundUp(bytes, std::max(kGranule, std::bit_floor(bytes) / 16));
}

}  // namespace

Pool::~Pool() {
  // Nothing can be done about a failure here, and the driver frees the rest with its context.
  for (const auto& [address, block] : blocks_) static_cast<void>(driver_.Free(address));
}

void* Pool::Allocate(size_t bytes) {
  void* address = TryToAllocate(bytes);
  return address == nullptr && may_grow_ && relieve_ && relieve_() ? TryToAllocate(bytes) : address;
}

void* Pool::TryToAllocate(size_t bytes) {
  bytes = std::max<size_t>(bytes, 1);
  const std::lock_guard lock(mutex_);
  void* address = TakeIdle(bytes);
  if (address == nullptr && !may_grow_) return nullptr;
  if (address == nullptr) {
    // Sizes that no longer occur must not pile up.
    constexpr size_t kIdleBytesToIgnore = size_t{256} << 20;
    if (held_bytes_ > 3 * most_live_bytes_ + kIdleBytesToIgnore) ReleaseIdle();
    address = Grow(RoomyCapacity(bytes));
  }
  if (address == nullptr) {
    ReleaseIdle();
    address = Grow(RoundUp(bytes, kGranule));
  }
  if (address == nullptr) return nullptr;
  Block& block = blocks_[address];
  block.used = bytes;
  meter().Count(static_cast<int64_t>(bytes));
  block.owner = owner_;
  block.watch = watch_;
  live_bytes_ += block.capacity;
  most_live_bytes_ = std::max(most_live_bytes_, live_bytes_);
  return address;
}

void* Pool::TakeIdle(size_t bytes) {
  const auto found = idle_.lower_bound(bytes);
  if (found == idle_.end() || (may_grow_ && found->first > RoomyCapacity(bytes))) return nullptr;
  return idle_.extract(found).mapped();
}

void* Pool::Grow(size_t capacity) {
  if (capacity > cap_ - held_bytes_) return nullptr;
  void* address = nullptr;
  const DriverStatus status = driver_.Allocate(capacity, &address);
  if (status.is_out_of_memory) return nullptr;
  ThrowIfFailed(status);
  blocks_[address].capacity = capacity;
  held_bytes_ += capacity;
  return address;
}

void Pool::ReleaseIdle() {
  while (!idle_.empty()) {
    const auto [capacity, address] = *idle_.begin();
    ThrowIfFailed(driver_.Free(address));
    idle_.erase(idle_.begin());
    blocks_.erase(address);
    held_bytes_ -= capacity;
  }
}

void Pool::Free(void* block, size_t /*bytes*/) {
  const std::lock_guard lock(mutex_);
  const Block& freed = blocks_[block];
  if (freed.watch != kReserved) meter().Count(-static_cast<int64_t>(freed.used));
  if (watch_ != 0 && freed.watch != watch_ && freed.watch != kReserved)
    return parked_.push_back(block);
  MakeIdle(block);
}

void Pool::MakeIdle(void* address) {
  Block& freed = blocks_[address];
  driver_.Retire(address, std::exchange(freed.used, 0));
  live_bytes_ -= freed.capacity;
  idle_.emplace_hint(idle_.lower_bound(freed.capacity), freed.capacity, address);
}

bool Pool::HasRoomToSpare() const {
  constexpr size_t kTimesOver = 3;  // A recording, an ordinary run, and the variables' old values.
  const std::lock_guard lock(mutex_);
  DeviceFacts facts;
  return driver_.Describe(&facts).ok() &&
         kTimesOver * most_live_bytes_ <= std::min(cap_, held_bytes_ + facts.free_bytes);
}

void Pool::BeginWatch(bool may_grow) {
  const std::lock_guard lock(mutex_);
  watch_ = ++watches_;
  may_grow_ = may_grow;
}

void Pool::EndWatch() {
  const std::lock_guard lock(mutex_);
  for (void* address : std::exchange(parked_, {})) MakeIdle(address);
  watch_ = 0;
}

Pool::Reservation Pool::EndWatchAndReserve(std::string_view owner) {
  const std::lock_guard lock(mutex_);
  const bool has_kept_some = std::ranges::any_of(blocks_, [&](const auto& entry) {
    return entry.second.watch == watch_ && entry.second.used > 0;
  });
  Reservation reservation{.is_self_contained = !has_kept_some && parked_.empty()};
  reservation.blocks = std::exchange(parked_, {});
  std::erase_if(idle_, [&](const auto& entry) {
    Block& block = blocks_[entry.second];
    if (block.watch != watch_) return false;
    block = {block.capacity, block.capacity, std::string(owner), kReserved};
    live_bytes_ += block.capacity;
    reservation.blocks.push_back(entry.second);
    return true;
  });
  watch_ = 0;
  may_grow_ = true;
  return reservation;
}

void Pool::GiveBackIdle() {
  const std::lock_guard lock(mutex_);
  ReleaseIdle();
}

void Pool::SetOwner(std::string_view node) {
  const std::lock_guard lock(mutex_);
  owner_ = node;
}

std::string Pool::DescribeUse() const {
  const std::lock_guard lock(mutex_);
  size_t free_bytes = cap_ - live_bytes_;
  std::string limit = Cat("the cap of ", FormatBytes(cap_));
  DeviceFacts facts;
  if (driver_.Describe(&facts).ok() && facts.free_bytes < cap_ - held_bytes_) {
    free_bytes = facts.free_bytes + (held_bytes_ - live_bytes_);
    limit = Cat("its ", FormatBytes(facts.total_bytes));
  }
  std::string text = Cat(", but only ", free_bytes, " bytes of ", limit, " are free");

  std::map<std::string_view, size_t> by_owner;
  for (const auto& [address, block] : blocks_) {
    if (block.used > 0) by_owner[block.owner] += block.capacity;
  }
  std::vector<std::pair<size_t, std::string_view>> holders;
  holders.reserve(by_owner.size());
  for (const auto& [owner, bytes] : by_owner) holders.emplace_back(bytes, owner);
  std::ranges::sort(holders, std::greater<>());
  constexpr size_t kMostHolders = 5;
  holders.resize(std::min(holders.size(), kMostHolders));
  if (!holders.empty())
    text += Cat("\n  this session holds ", FormatBytes(live_bytes_), ", most of all:");
  for (const auto& [bytes, owner] : holders) {
    text += Cat("\n    ", FormatBytes(bytes), " for node '", owner, "'");
  }
  return text;
}

}  // namespace thaw::impl::gpu
