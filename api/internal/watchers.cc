#include "api/internal/watchers.h"

#include "runtime/monitoring/device_comparison.h"
#include "runtime/monitoring/numerics.h"

namespace thaw::impl {

Status StartWatchers(Session& session) {
  if (session.options().check_numerics) session.Watch(std::make_shared<NumericsCheck>(session));
  if (session.options().compare_devices) session.Watch(std::make_shared<DeviceComparer>(session));
  return OkStatus();
}

}  // namespace thaw::impl
