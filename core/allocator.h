// Where the memory of tensors comes from.
#ifndef THAW_CORE_ALLOCATOR_H_
#define THAW_CORE_ALLOCATOR_H_

#include <cstddef>

namespace thaw::impl {

// Every allocation is aligned to a cache line, which is also the widest vector.
inline constexpr size_t kAlignment = 64;

class Allocator {
 public:
  virtual ~Allocator() = default;

  // Null where the memory cannot be had.
  virtual void* Allocate(size_t bytes) = 0;
  // `bytes` is what Allocate was given. Any thread may free.
  virtual void Free(void* block, size_t bytes) = 0;
};

// The host's memory. It keeps freed blocks and hands out the most recent first,
// so that a warm run takes no page fault and works in memory that is in cache.
Allocator& HostAllocator();

// Returns the large blocks that HostAllocator keeps to the operating system.
void TrimHostAllocator();

}  // namespace thaw::impl

#endif  // THAW_CORE_ALLOCATOR_H_
