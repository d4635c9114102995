#include "runtime/memory/phantom_device.h"

#include <atomic>
#include <cstring>

namespace thaw::impl {
namespace {

constexpr int64_t kMostKnownIntegers = 1 << 16;
constexpr int64_t kMostKnownFloats = 64;
constexpr size_t kMostKnownBytes = size_t{64} << 20;
constexpr size_t kMostPhantomBytes = size_t{1} << 48;  // So that sums of them cannot overflow.

// Above all of a process's memory, and unlike that of any other phantom.
void* PhantomAddress(size_t bytes) {
  constexpr uintptr_t kFirst = uintptr_t{1} << 62;
  static std::atomic<uintptr_t> taken = 0;
  const uintptr_t offset = taken.fetch_add((bytes / kAlignment + 1) * kAlignment);
  return reinterpret_cast<void*>(kFirst + offset % kFirst);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace

bool IsWorthKnowing(DType dtype, int64_t elements) {
  if (!kPlain.contains(dtype)) return true;
  const bool may_steer = kIndices.contains(dtype) || dtype == DType::kBool;
  return elements <= (may_steer ? kMostKnownIntegers : kMostKnownFloats);
}

void* PhantomDevice::Charging::Allocate(size_t bytes) {
  const bool is_real = device() == nullptr;
  if (bytes > (is_real ? kMostKnownBytes : kMostPhantomBytes)) return nullptr;
  void* block = is_real ? HostAllocator().Allocate(kAlignment + bytes) : PhantomAddress(bytes);
  if (block == nullptr || owner_.node_ == nullptr) return block;
  const int account = owner_.ledger_.AccountOf(*owner_.node_, owner_.use_, owner_.is_estimate_);
  accounts_[block] = account;
  owner_.ledger_.Charge(account, static_cast<int64_t>(bytes));
  return block;
}

void PhantomDevice::Charging::Free(void* block, size_t bytes) {
  if (const auto entry = accounts_.extract(block))
    owner_.ledger_.Charge(entry.mapped(), -static_cast<int64_t>(bytes));
  if (device() == nullptr) HostAllocator().Free(block, kAlignment + bytes);
}

Status PhantomDevice::CopyFromHost(const void* host, void* device, size_t bytes) {
  if (remembers_ && bytes <= kMostKnownIntegers * sizeof(int64_t))
    uploads_[device].assign(static_cast<const char*>(host), bytes);
  return OkStatus();
}

Status PhantomDevice::CopyToHost(const void* device, void* host, size_t bytes) {
  const auto found = uploads_.find(device);
  if (found == uploads_.end() || found->second.size() < bytes)
    return Unimplemented("a forecast does not have these values");
  std::memcpy(host, found->second.data(), bytes);
  return OkStatus();
}

Status PhantomDevice::CopyFromDevice(Device& /*source*/, const void* /*from*/, void* /*to*/,
                                     size_t /*bytes*/) {
  return OkStatus();
}

void PhantomDevice::ChargeTo(const std::string* node, MemoryUse use, bool is_estimate) {
  node_ = node;
  use_ = use;
  is_estimate_ = is_estimate;
}

Tensor PhantomDevice::CopyOf(const Tensor& tensor) {
  if (!kPlain.contains(tensor.dtype())) return tensor;
  if (!IsKnown(tensor) || !IsWorthKnowing(tensor.dtype(), tensor.size()))
    return Phantom(tensor.dtype(), tensor.shape());
  Tensor copy(tensor.dtype(), tensor.shape(), known_);
  CopyElements(tensor, 0, copy, 0, tensor.size());
  return copy;
}

}  // namespace thaw::impl
