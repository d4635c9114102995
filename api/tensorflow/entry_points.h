// For the source files that define C functions, which must stand in the global namespace.
#ifndef THAW_API_TENSORFLOW_ENTRY_POINTS_H_
#define THAW_API_TENSORFLOW_ENTRY_POINTS_H_

#include "api/tensorflow/boundary.h"

using namespace thaw::impl;      // NOLINT(google-global-names-in-headers)
using namespace thaw::impl::tf;  // NOLINT(google-global-names-in-headers)

#endif  // THAW_API_TENSORFLOW_ENTRY_POINTS_H_
