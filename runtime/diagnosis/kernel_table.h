// Kernel tables: the kernels of a runtime, as JSON.
#ifndef THAW_RUNTIME_DIAGNOSIS_KERNEL_TABLE_H_
#define THAW_RUNTIME_DIAGNOSIS_KERNEL_TABLE_H_

#include <string_view>

#include "runtime/diagnosis/target.h"

namespace thaw::impl {

// `builtin` tells the ops that a table leaves out from those that nobody knows.
StatusOr<Target> ReadKernelTable(std::string_view bytes, const Registry& builtin);

// A dtype as a table or a message spells it. One that only TensorFlow has is kInvalid, as it is in
// a graph that thaw has read.
std::optional<DType> ParseTableDType(std::string_view name);

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_DIAGNOSIS_KERNEL_TABLE_H_
