// Carries out a conversion.
#ifndef THAW_RUNTIME_CONVERSION_CONVERT_H_
#define THAW_RUNTIME_CONVERSION_CONVERT_H_

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/conversion/plan.h"
#include "runtime/session.h"

namespace thaw::impl {

// The tensors that the model of `session` restores, by key. A skipped variable gives the value that
// it has in the session, where its initialiser is run if it has none.
StatusOr<std::map<std::string, Tensor>> ConvertTensors(const ConversionPlan& plan,
                                                       const Checkpoint& checkpoint,
                                                       Session& session);

// RestoreCheckpoint, by way of a conversion. Returns the plan's warnings. Never throws.
StatusOr<std::vector<std::string>> RestoreConverted(Session& session, std::string_view path,
                                                    const ConversionRules& rules);

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_CONVERSION_CONVERT_H_
