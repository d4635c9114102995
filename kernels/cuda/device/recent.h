#ifndef THAW_KERNELS_CUDA_DEVICE_RECENT_H_
#define THAW_KERNELS_CUDA_DEVICE_RECENT_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>

#include "kernels/cuda/device/gpu.h"

namespace thaw::impl::gpu {

// The values of the most recently used keys; a Gpu::Companion for descriptors and algorithms.
// `make` is given only the key, so that a value cannot depend on something that the key lacks.
template <typename Key, typename Value, size_t kMost = 1024>
class Recent {
 public:
  explicit Recent(Gpu& /*gpu*/) {}

  // The reference lasts until the next call.
  template <typename Make>
  Value& Get(const Key& key, const Make& make) {
    auto found = entries_.find(key);
    if (found == entries_.end()) {
      if (entries_.size() >= kMost) {
        entries_.erase(std::ranges::min_element(
            entries_, {}, [](const auto& entry) { return entry.second.last_use; }));
      }
      found = entries_.emplace(key, Entry{make(key)}).first;
    }
    found->second.last_use = ++clock_;
    return found->second.value;
  }

 private:
  struct Entry {
    Value value;
    uint64_t last_use = 0;
  };

  std::map<Key, Entry> entries_;
  uint64_t clock_ = 0;
};

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_DEVICE_RECENT_H_
