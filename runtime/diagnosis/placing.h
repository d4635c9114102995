// What the placer needs to answer for an examination's target.
#ifndef THAW_RUNTIME_DIAGNOSIS_PLACING_H_
#define THAW_RUNTIME_DIAGNOSIS_PLACING_H_

#include <vector>

#include "core/device.h"
#include "runtime/diagnosis/examination.h"

namespace thaw::impl {

// thaw's schemas with the target's kernels. An op that the target has no kernel for runs anywhere:
// either nothing is known of it, or it has its finding already.
Registry RegistryForPlacing(const Examination& examination);

// The GPUs, and then the host.
std::vector<DeviceName> DevicesOf(const Examination& examination);

// The graph bound to such a registry, with its pins in one process. Throws StatusError.
Graph ExtractForPlacing(const JudgedGraph& judged, const Registry& registry,
                        const Request& request);

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_DIAGNOSIS_PLACING_H_
