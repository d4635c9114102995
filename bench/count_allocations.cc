// Counts a process's requests for fresh memory, once it is preloaded. For allocations.py.
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>

namespace {
std::atomic<int64_t> requests = 0;
}

// NOLINTBEGIN: the names are the C library's.
extern "C" {
void* __libc_memalign(size_t alignment, size_t bytes);

void* aligned_alloc(size_t alignment, size_t bytes) noexcept {
  ++requests;
  return __libc_memalign(alignment, bytes);
}

void* malloc(size_t bytes) noexcept { return aligned_alloc(16, bytes); }

void* mmap(void* start, size_t bytes, int access, int flags, int file, off_t offset) noexcept {
  ++requests;
  return reinterpret_cast<void*>(syscall(SYS_mmap, start, bytes, access, flags, file, offset));
}

int64_t allocation_count() { return requests; }
}
// NOLINTEND
