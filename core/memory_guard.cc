#include "core/memory_guard.h"

#include <malloc.h>

#include <algorithm>
#include <atomic>
#include <utility>

#include "core/allocator.h"
#include "core/bytes.h"
#include "core/limits.h"
#include "core/machine_memory.h"

namespace thaw::impl {
namespace {

// A look at the process takes some 20 microseconds; filling this much takes a hundred times that.
constexpr size_t kBytesBetweenLooks = size_t{16} << 20;

// Reading the environment is slow, and unsafe while another thread changes it. So a run reads it
// only before it refuses something, in case the limit has been raised.
class RememberedLimit {
 public:
  constexpr explicit RememberedLimit(Limit limit) : limit_(limit) {}

  int64_t Read() {
    const int64_t value = ValueOf(limit_);
    value_.store(value, std::memory_order_relaxed);
    return value;
  }
  bool Allows(int64_t amount) {
    return amount <= value_.load(std::memory_order_relaxed) || amount <= Read();
  }

 private:
  Limit limit_;
  std::atomic<int64_t> value_ = 0;
};

constinit RememberedLimit memory_limit(Limit::kMemory);
constinit RememberedLimit tensor_size_limit(Limit::kTensorSize);

constinit thread_local size_t bytes_until_look = kBytesBetweenLooks;
constinit thread_local int64_t refused_total = 0;

[[gnu::noinline]] bool LookAtProcess(size_t bytes, size_t promised) {
  bytes_until_look = kBytesBetweenLooks;  // Also after a refusal, whose message needs memory.
  const auto wanted = static_cast<int64_t>(std::min(bytes, size_t{1} << 61));
  const auto total = [&] { return std::max<int64_t>(ProcessMemory(), promised) + wanted; };
  if (memory_limit.Allows(total())) return true;
  TrimHostAllocator();
#ifdef __GLIBC__
  malloc_trim(0);
#endif
  const int64_t trimmed = total();
  const bool fits = memory_limit.Allows(trimmed);
  if (!fits) refused_total = trimmed;
  return fits;
}

}  // namespace

Status ApplyLimitSettings() {
  memory_limit.Read();
  tensor_size_limit.Read();
  return CheckLimitSettings();
}

bool IsAllowedTensorSize(size_t bytes) {
  return tensor_size_limit.Allows(static_cast<int64_t>(bytes));
}

bool MayTakeMemory(size_t bytes, size_t promised) {
  if (bytes >= bytes_until_look) [[unlikely]]
    return LookAtProcess(bytes, promised);
  bytes_until_look -= bytes;
  return true;
}

UnguardedMemory::UnguardedMemory()
    : bytes_until_look_(std::exchange(bytes_until_look, kBytesBetweenLooks)) {}

UnguardedMemory::~UnguardedMemory() { bytes_until_look = bytes_until_look_; }

Status TakeMemoryRefusal() {
  const int64_t total = std::exchange(refused_total, 0);
  if (total == 0) return OkStatus();
  return OverLimit(Limit::kMemory, Cat("the process would hold ", FormatBytes(total)));
}

}  // namespace thaw::impl

// The linker's --wrap, which core/CMakeLists.txt asks for, gives these names their meaning: `new`
// and `new[]` of thaw's code alone. Unlike replacing them, it leaves the program's allocator be.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" {

void* __real__Znwm(size_t bytes);
void* __real__Znam(size_t bytes);

void* __wrap__Znwm(size_t bytes) {
  if (!thaw::impl::MayTakeMemory(bytes)) throw thaw::impl::OverMemoryLimit();
  return __real__Znwm(bytes);
}

void* __wrap__Znam(size_t bytes) {
  if (!thaw::impl::MayTakeMemory(bytes)) throw thaw::impl::OverMemoryLimit();
  return __real__Znam(bytes);
}

}  // extern "C"
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
