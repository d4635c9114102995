// Holds the process to its limits on memory. Linking with this sends thaw's own uses of `new`
// through it too, as a graph can grow strings and lists as well as tensors.
#ifndef THAW_CORE_MEMORY_GUARD_H_
#define THAW_CORE_MEMORY_GUARD_H_

#include <cstddef>
#include <cstdint>
#include <new>

#include "core/status.h"

namespace thaw::impl {

// For each entry point: refuses a malformed THAW_MAX_ variable, and takes up a lowered limit.
Status ApplyLimitSettings();

// False for more than Limit::kTensorSize.
bool IsAllowedTensorSize(size_t bytes);

// Asked before taking fresh memory. False where the process would pass Limit::kMemory.
// The system does not count a block until it is written, so `promised` is the least to assume that
// the process holds already. It only looks every few megabytes. Never allocates.
bool MayTakeMemory(size_t bytes, size_t promised = 0);

// Why MayTakeMemory last said no to this thread, once. OK if it has not.
Status TakeMemoryRefusal();

// While one lives, this thread's small requests pass. For a destructor, which must not throw.
class UnguardedMemory {
 public:
  UnguardedMemory();
  ~UnguardedMemory();
  UnguardedMemory(const UnguardedMemory&) = delete;
  UnguardedMemory& operator=(const UnguardedMemory&) = delete;

 private:
  size_t bytes_until_look_;
};

// What `new` throws where MayTakeMemory says no.
class OverMemoryLimit : public std::bad_alloc {
 public:
  const char* what() const noexcept override { return "thaw is at its limit, THAW_MAX_MEMORY"; }
};

}  // namespace thaw::impl

#endif  // THAW_CORE_MEMORY_GUARD_H_
