// The library's one use of runtime/conversion, which a small build replaces by a refusal.
#ifndef THAW_API_INTERNAL_RESTORE_BY_RULES_H_
#define THAW_API_INTERNAL_RESTORE_BY_RULES_H_

#include <string>
#include <vector>

#include "core/status.h"

namespace thaw::impl {

class Session;

// RestoreConverted, with each rule as text.
StatusOr<std::vector<std::string>> RestoreByRules(Session& session, const std::string& checkpoint,
                                                  const std::vector<std::string>& rules);

}  // namespace thaw::impl

#endif  // THAW_API_INTERNAL_RESTORE_BY_RULES_H_
