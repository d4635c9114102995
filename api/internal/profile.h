#ifndef THAW_API_INTERNAL_PROFILE_H_
#define THAW_API_INTERNAL_PROFILE_H_

#include <optional>
#include <span>
#include <string>

#include "runtime/monitoring/profile.h"

namespace thaw::impl {

// As MeasureProfile. It marks simulated GPUs, and writes a Chrome trace unless the path is empty.
StatusOr<Profile> ProfileRequest(Session& session, Callable& callable,
                                 std::span<const Tensor> feeds, std::optional<int64_t> runs,
                                 const std::string& trace_path);

}  // namespace thaw::impl

#endif  // THAW_API_INTERNAL_PROFILE_H_
