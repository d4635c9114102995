#ifndef THAW_KERNELS_STRINGS_OPS_H_
#define THAW_KERNELS_STRINGS_OPS_H_

#include "core/registry.h"

namespace thaw::impl {

void RegisterStringOps(Registry& registry);

// One for each file of the family.
void RegisterStringCoding(Registry& registry);
void RegisterStringEditing(Registry& registry);
void RegisterStringJoining(Registry& registry);
void RegisterStringNGrams(Registry& registry);
void RegisterStringNumbers(Registry& registry);
void RegisterStringPrinting(Registry& registry);
void RegisterStringRegexes(Registry& registry);
void RegisterStringSplitting(Registry& registry);
void RegisterUnicode(Registry& registry);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_STRINGS_OPS_H_
