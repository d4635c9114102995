// The device of a memory forecast.
#ifndef THAW_API_INTERNAL_IDLE_DEVICE_H_
#define THAW_API_INTERNAL_IDLE_DEVICE_H_

#include <memory>

#include "runtime/memory/phantom_device.h"

namespace thaw::impl {

// It accepts every loop that a kernel leaves to a device, and does nothing.
std::unique_ptr<PhantomDevice> MakeIdleDevice(DeviceName name, ThreadPool& pool);

}  // namespace thaw::impl

#endif  // THAW_API_INTERNAL_IDLE_DEVICE_H_
