#include "kernels/cuda/device/staging.h"

#include <algorithm>
#include <cstring>

#include "core/allocator.h"
#include "kernels/cuda/device/check.h"

namespace thaw::impl::gpu {
namespace {

constexpr size_t kBufferBytes = size_t{4} << 20;  // Far more than repays the start of a transfer.

}  // namespace

Staging::~Staging() {
  for (const Buffer& buffer : buffers_) {
    if (buffer.memory != nullptr) static_cast<void>(driver_.FreePinned(buffer.memory));
    if (buffer.drained != nullptr) static_cast<void>(driver_.DestroyEvent(buffer.drained));
  }
}

Status Staging::Swap() {
  THAW_RETURN_IF_ERROR(ToStatus(driver_.RecordEvent(buffers_[current_].drained)));
  Buffer& next = buffers_[1 - current_];
  if (next.used > 0) THAW_RETURN_IF_ERROR(ToStatus(driver_.WaitForEvent(next.drained)));
  next.used = 0;
  current_ = 1 - current_;
  return OkStatus();
}

StatusOr<char*> Staging::Claim(size_t bytes) {
  if (buffers_[current_].used + bytes > kBufferBytes) THAW_RETURN_IF_ERROR(Swap());
  Buffer& buffer = buffers_[current_];
  if (buffer.drained == nullptr)
    THAW_RETURN_IF_ERROR(ToStatus(driver_.CreateEvent(&buffer.drained)));
  if (buffer.memory == nullptr) {
    void* memory = nullptr;
    THAW_RETURN_IF_ERROR(ToStatus(driver_.AllocatePinned(kBufferBytes, &memory)));
    buffer.memory = static_cast<char*>(memory);
  }
  char* claimed = buffer.memory + buffer.used;
  buffer.used += (bytes + kAlignment - 1) / kAlignment * kAlignment;
  return claimed;
}

Status Staging::Upload(const void* host, void* device, size_t bytes) {
  const std::lock_guard lock(mutex_);
  for (size_t done = 0; done < bytes; done += kBufferBytes) {
    const size_t piece = std::min(kBufferBytes, bytes - done);
    THAW_ASSIGN_OR_RETURN(char* pinned, Claim(piece));
    std::memcpy(pinned, static_cast<const char*>(host) + done, piece);
    THAW_RETURN_IF_ERROR(ToStatus(
        driver_.Copy(CopyKind::kFromPinned, pinned, static_cast<char*>(device) + done, piece)));
  }
  return OkStatus();
}

Status Staging::Download(const void* device, void* host, size_t bytes) {
  const std::lock_guard lock(mutex_);
  // The piece that has arrived is copied out while the next is on its way.
  const char* arrived = nullptr;
  size_t arrived_bytes = 0;
  for (size_t done = 0; done < bytes; done += kBufferBytes) {
    const size_t piece = std::min(kBufferBytes, bytes - done);
    THAW_ASSIGN_OR_RETURN(char* pinned, Claim(piece));
    THAW_RETURN_IF_ERROR(ToStatus(
        driver_.Copy(CopyKind::kToPinned, static_cast<const char*>(device) + done, pinned, piece)));
    if (done > 0)
      std::memcpy(static_cast<char*>(host) + done - arrived_bytes, arrived, arrived_bytes);
    THAW_RETURN_IF_ERROR(ToStatus(driver_.WaitForStream()));
    arrived = pinned;
    arrived_bytes = piece;
  }
  if (bytes > 0)
    std::memcpy(static_cast<char*>(host) + bytes - arrived_bytes, arrived, arrived_bytes);
  for (Buffer& buffer : buffers_) buffer.used = bytes > 0 ? 0 : buffer.used;
  return OkStatus();
}

}  // namespace thaw::impl::gpu
