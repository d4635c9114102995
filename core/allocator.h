// Where the memory of tensors comes from.
#ifndef THAW_CORE_ALLOCATOR_H_
#define THAW_CORE_ALLOCATOR_H_

#include <cstddef>
#include <string>

namespace thaw::impl {

class Device;

// Every allocation is aligned to a cache line, which is also the widest vector.
inline constexpr size_t kAlignment = 64;

class Allocator {
 public:
  explicit Allocator(Device* device = nullptr) : device_(device) {}
  virtual ~Allocator() = default;

  // Whose memory this is. Null for the host's.
  Device* device() const { return device_; }

  // Null where the memory cannot be had.
  virtual void* Allocate(size_t bytes) = 0;
  // `bytes` is what Allocate was given. Any thread may free.
  virtual void Free(void* block, size_t bytes) = 0;
  // Ends the message of a refused allocation: what is free, and who holds the rest.
  virtual std::string DescribeUse() const { return ""; }

 private:
  Device* device_;
};

// The host's memory. It keeps freed blocks and hands out the most recent first,
// so that a warm run takes no page fault and works in memory that is in cache.
Allocator& HostAllocator();

// Returns the large blocks that HostAllocator keeps to the operating system.
void TrimHostAllocator();

}  // namespace thaw::impl

#endif  // THAW_CORE_ALLOCATOR_H_
