#include "kernels/strings/ops.h"

namespace thaw::impl {

void RegisterStringOps(Registry& registry) {
  RegisterStringCoding(registry);
  RegisterStringEditing(registry);
  RegisterStringJoining(registry);
  RegisterStringNGrams(registry);
  RegisterStringNumbers(registry);
  RegisterStringPrinting(registry);
  RegisterStringRegexes(registry);
  RegisterStringSplitting(registry);
  RegisterUnicode(registry);
}

}  // namespace thaw::impl
