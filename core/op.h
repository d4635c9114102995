// All that a file of ops needs.
#ifndef THAW_CORE_OP_H_
#define THAW_CORE_OP_H_

#include "core/convert.h"        // IWYU pragma: export
#include "core/dispatch.h"       // IWYU pragma: export
#include "core/gradient.h"       // IWYU pragma: export
#include "core/kernel.h"         // IWYU pragma: export
#include "core/registry.h"       // IWYU pragma: export
#include "core/shape_context.h"  // IWYU pragma: export

#endif  // THAW_CORE_OP_H_
