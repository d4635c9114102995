#include "api/internal/watchers.h"

namespace thaw::impl {

// Comparing devices has already been refused, for want of a GPU.
Status StartWatchers(Session& session) {
  if (!session.options().check_numerics) return OkStatus();
  return Unimplemented("checking numerics is left out of this build");
}

}  // namespace thaw::impl
