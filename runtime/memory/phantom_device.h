// A device whose tensors have a size and an address, but no memory.
#ifndef THAW_RUNTIME_MEMORY_PHANTOM_DEVICE_H_
#define THAW_RUNTIME_MEMORY_PHANTOM_DEVICE_H_

#include <cstdint>
#include <memory>
#include <string>
#include <unordered_map>

#include "core/device.h"
#include "core/tensor.h"
#include "runtime/memory/ledger.h"

namespace thaw::impl {

// Whether a dry run keeps the elements of such a tensor: enough for sizes, lengths and ids.
bool IsWorthKnowing(DType dtype, int64_t elements);
inline bool IsKnown(const Tensor& tensor) { return tensor.device() == nullptr; }

// A phantom is an ordinary Tensor, so views, sharing and containers work as they do in a real run.
// A tensor whose elements are known lives in the host's memory, but is charged here all the same.
class PhantomDevice : public Device {
 public:
  PhantomDevice(DeviceName name, ThreadPool& pool) : name_(std::move(name)), pool_(pool) {}

  const DeviceName& name() const override { return name_; }
  Allocator& allocator() override { return makes_known_ ? known_ : phantoms_; }
  ThreadPool& pool() override { return pool_; }

  Status CopyFromHost(const void* host, void* device, size_t bytes) override;
  Status CopyToHost(const void* device, void* host, size_t bytes) override;
  Status CopyFromDevice(Device& source, const void* from, void* to, size_t bytes) override;
  Status Zero(void* /*device*/, size_t /*bytes*/) override { return OkStatus(); }

  // For the allocations that follow. A null `node` makes them free of charge.
  void ChargeTo(const std::string* node, MemoryUse use = MemoryUse::kActivations,
                bool is_estimate = false);
  void MakeKnownTensors(bool makes_known) { makes_known_ = makes_known; }
  // While a plan is compiled, so that its small constants can be read back.
  void RememberUploads() { remembers_ = true; }

  Tensor Phantom(DType dtype, Shape shape) { return {dtype, std::move(shape), phantoms_}; }
  // A new tensor here that is as well known as `tensor`.
  Tensor CopyOf(const Tensor& tensor);
  const Ledger& ledger() const { return ledger_; }

 private:
  class Charging final : public Allocator {
   public:
    Charging(PhantomDevice& owner, bool is_real)
        : Allocator(is_real ? nullptr : &owner), owner_(owner) {}
    void* Allocate(size_t bytes) override;
    void Free(void* block, size_t bytes) override;

   private:
    PhantomDevice& owner_;
    std::unordered_map<void*, int> accounts_;
  };

  DeviceName name_;
  ThreadPool& pool_;
  Ledger ledger_;
  Charging phantoms_{*this, false};
  Charging known_{*this, true};
  const std::string* node_ = nullptr;
  MemoryUse use_ = MemoryUse::kActivations;
  bool is_estimate_ = false;
  bool makes_known_ = false;
  bool remembers_ = false;
  std::unordered_map<const void*, std::string> uploads_;
};

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_MEMORY_PHANTOM_DEVICE_H_
