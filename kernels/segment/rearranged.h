// The gradient of any op that only copies elements about, as most sparse and ragged ops do.
#ifndef THAW_KERNELS_SEGMENT_REARRANGED_H_
#define THAW_KERNELS_SEGMENT_REARRANGED_H_

#include "core/gradient.h"

namespace thaw::impl {

// For a pure op each of whose float outputs holds zeros and copies of elements of its float inputs,
// placed by its other inputs alone. Runs it again on the numbers of the elements, to learn where
// each one went.
Status RearrangedGradient(GradientContext& context);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_SEGMENT_REARRANGED_H_
