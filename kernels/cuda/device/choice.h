// The `gpus` option of a session; docs/gpu.md has its spelling.
#ifndef THAW_KERNELS_CUDA_DEVICE_CHOICE_H_
#define THAW_KERNELS_CUDA_DEVICE_CHOICE_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/status.h"

namespace thaw::impl::gpu {

struct GpuChoice {
  enum class Kind : uint8_t { kNone, kAuto, kCuda, kSimulated };

  Kind kind = Kind::kAuto;
  std::optional<int> count;           // None for all that there are.
  std::optional<int> only;            // Of those, just the one of this number, modulo their count.
  std::optional<int64_t> memory_cap;  // For each GPU.
  bool weighs_copies = true;
  std::vector<std::string> without;  // Ops that are to have no GPU kernel.
};

StatusOr<GpuChoice> ParseGpuChoice(std::string_view text);
// Likewise, except that THAW_GPUS in the environment takes the place of a bare "auto".
StatusOr<GpuChoice> ResolveGpuChoice(std::string_view text);

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_DEVICE_CHOICE_H_
