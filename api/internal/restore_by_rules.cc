#include "api/internal/restore_by_rules.h"

#include "runtime/conversion/convert.h"

namespace thaw::impl {

StatusOr<std::vector<std::string>> RestoreByRules(Session& session, const std::string& checkpoint,
                                                  const std::vector<std::string>& rules) {
  ConversionRules parsed;
  for (const std::string& text : rules) THAW_RETURN_IF_ERROR(parsed.Add(text));
  return RestoreConverted(session, checkpoint, parsed);
}

}  // namespace thaw::impl
