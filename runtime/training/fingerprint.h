#ifndef THAW_RUNTIME_TRAINING_FINGERPRINT_H_
#define THAW_RUNTIME_TRAINING_FINGERPRINT_H_

#include <cstdint>

#include "graph/model.h"

namespace thaw::impl {

// A checksum of the nodes and the functions, with their constants, wherever the file lies.
uint32_t FingerprintOf(const Model& model);

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_TRAINING_FINGERPRINT_H_
