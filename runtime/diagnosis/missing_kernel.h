// Says why a node has no kernel, and what could be done.
#ifndef THAW_RUNTIME_DIAGNOSIS_MISSING_KERNEL_H_
#define THAW_RUNTIME_DIAGNOSIS_MISSING_KERNEL_H_

#include <string>
#include <vector>

#include "runtime/diagnosis/examination.h"

namespace thaw::impl {

// For ops that have no kernel at all in `target`, and share the reason.
Finding ExplainMissingOps(const Target& target, const Registry& registry,
                          const std::vector<std::string>& ops);

// For a verdict of kDType or kOtherDevice. `pin` is what asked for the device, or empty.
Finding ExplainMissingKernel(const Target& target, const std::string& op,
                             const KernelVerdict& verdict, const std::string& pin);

// Reports the node, with the best way to mend it, if it has no kernel where `pin` puts it.
void ReportMissingKernel(Examination& examination, const JudgedNode& node, const std::string& pin,
                         bool is_error);

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_DIAGNOSIS_MISSING_KERNEL_H_
