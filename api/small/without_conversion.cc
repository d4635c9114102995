#include "api/internal/restore_by_rules.h"

namespace thaw::impl {

StatusOr<std::vector<std::string>> RestoreByRules(Session& /*session*/,
                                                  const std::string& checkpoint,
                                                  const std::vector<std::string>& /*rules*/) {
  return Unimplemented("conversion is left out of this build: convert ", checkpoint,
                       " beforehand, with `thaw checkpoint convert`");
}

}  // namespace thaw::impl
