#include "tests/runtime/faults/allocations.h"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <new>

#include "core/allocator.h"

// The linker's --wrap gives these two names their meaning.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" thaw::impl::Allocator* __real__ZN4thaw4impl13HostAllocatorEv();
extern "C" thaw::impl::Allocator* __wrap__ZN4thaw4impl13HostAllocatorEv();
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace thaw::impl {
namespace {

std::atomic<int64_t> live_bytes = 0;
thread_local AllocationFault* current_fault = nullptr;

bool Admit(size_t bytes) {
  if (current_fault != nullptr && current_fault->Strikes()) return false;
  // Relaxed, as an order between threads would hide their races from ThreadSanitizer.
  live_bytes.fetch_add(static_cast<int64_t>(bytes), std::memory_order_relaxed);
  return true;
}

void Release(size_t bytes) {
  live_bytes.fetch_sub(static_cast<int64_t>(bytes), std::memory_order_relaxed);
}

class FallibleAllocator final : public Allocator {
 public:
  void* Allocate(size_t bytes) override {
    return Admit(bytes) ? __real__ZN4thaw4impl13HostAllocatorEv()->Allocate(bytes) : nullptr;
  }
  void Free(void* block, size_t bytes) override {
    Release(bytes);
    __real__ZN4thaw4impl13HostAllocatorEv()->Free(block, bytes);
  }
};

// Each block of `new` follows its size.
constexpr size_t kSizeRoom = alignof(std::max_align_t);

void* TakeBlock(size_t bytes) {
  if (!Admit(bytes)) return nullptr;
  auto* start = static_cast<size_t*>(std::malloc(kSizeRoom + bytes));
  if (start == nullptr) return nullptr;
  *start = bytes;
  return reinterpret_cast<char*>(start) + kSizeRoom;
}

void FreeBlock(void* block) {
  if (block == nullptr) return;
  auto* start = reinterpret_cast<size_t*>(static_cast<char*>(block) - kSizeRoom);
  Release(*start);
  std::free(start);
}

void* TakeBlockOrThrow(size_t bytes) {
  void* block = TakeBlock(bytes);
  if (block == nullptr) throw std::bad_alloc();
  return block;
}

}  // namespace

int64_t LiveBytes() { return live_bytes; }

AllocationFault::AllocationFault(int64_t first, Kind kind) : countdown_(first), kind_(kind) {
  current_fault = this;
}

AllocationFault::~AllocationFault() { current_fault = nullptr; }

}  // namespace thaw::impl

thaw::impl::Allocator* __wrap__ZN4thaw4impl13HostAllocatorEv() {
  static auto* allocator = new thaw::impl::FallibleAllocator;
  return allocator;
}

// Every form without an alignment, as a sanitizer has its own of each. Clang 14 would hide the
// sized ones from shared libraries.
#pragma GCC visibility push(default)
void* operator new(size_t bytes) { return thaw::impl::TakeBlockOrThrow(bytes); }
void* operator new[](size_t bytes) { return thaw::impl::TakeBlockOrThrow(bytes); }
void* operator new(size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  return thaw::impl::TakeBlock(bytes);
}
void* operator new[](size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  return thaw::impl::TakeBlock(bytes);
}
void operator delete(void* block) noexcept { thaw::impl::FreeBlock(block); }
void operator delete[](void* block) noexcept { thaw::impl::FreeBlock(block); }
void operator delete(void* block, size_t /*bytes*/) noexcept { thaw::impl::FreeBlock(block); }
void operator delete[](void* block, size_t /*bytes*/) noexcept { thaw::impl::FreeBlock(block); }
#pragma GCC visibility pop
