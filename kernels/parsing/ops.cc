#include "kernels/parsing/ops.h"

namespace thaw::impl {

void RegisterParsingOps(Registry& registry) {
  RegisterDecodeRaw(registry);
  RegisterExampleParsing(registry);
  RegisterSequenceExampleParsing(registry);
}

}  // namespace thaw::impl
