#ifndef THAW_KERNELS_PARSING_OPS_H_
#define THAW_KERNELS_PARSING_OPS_H_

#include "core/registry.h"

namespace thaw::impl {

void RegisterParsingOps(Registry& registry);

// One for each file of the family.
void RegisterDecodeRaw(Registry& registry);
void RegisterExampleParsing(Registry& registry);
void RegisterSequenceExampleParsing(Registry& registry);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_PARSING_OPS_H_
