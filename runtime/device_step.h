// What the executor does around a kernel in a session with several devices.
#ifndef THAW_RUNTIME_DEVICE_STEP_H_
#define THAW_RUNTIME_DEVICE_STEP_H_

#include <span>

#include "runtime/plan.h"

namespace thaw::impl {

// Refuses an input that is not in the memory where the kernel will look for it, and brings
// variables to the kernel's device. Needs the exclusive state lock if the op reaches any.
Status BeginDeviceStep(const Step& step, const KernelContext& context,
                       std::span<Device* const> devices);

// Moves each output that the kernel left elsewhere, such as an item that another device stored.
void EndDeviceStep(const Step& step, std::span<Tensor> outputs);

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_DEVICE_STEP_H_
