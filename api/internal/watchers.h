// The library's one use of runtime/monitoring, which a small build replaces by a refusal.
#ifndef THAW_API_INTERNAL_WATCHERS_H_
#define THAW_API_INTERNAL_WATCHERS_H_

#include "runtime/session.h"

namespace thaw::impl {

// Starts the checks that the session's options ask for.
Status StartWatchers(Session& session);

}  // namespace thaw::impl

#endif  // THAW_API_INTERNAL_WATCHERS_H_
