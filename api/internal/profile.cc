#include "api/internal/profile.h"

#include "core/io/file.h"
#include "kernels/cuda/device/open.h"
#include "runtime/monitoring/json.h"

namespace thaw::impl {

StatusOr<Profile> ProfileRequest(Session& session, Callable& callable,
                                 std::span<const Tensor> feeds, std::optional<int64_t> runs,
                                 const std::string& trace_path) {
  THAW_ASSIGN_OR_RETURN(const gpu::GpuChoice choice, gpu::ResolveGpuChoice(session.options().gpus));
  THAW_ASSIGN_OR_RETURN(Profile profile, MeasureProfile(session, callable, feeds, runs));
  profile.is_simulated = profile.waits_for_gpu && choice.kind == gpu::GpuChoice::Kind::kSimulated;
  if (!trace_path.empty())
    THAW_RETURN_IF_ERROR(WriteFileAtomically(trace_path, ChromeTraceJson(profile)));
  return profile;
}

}  // namespace thaw::impl
