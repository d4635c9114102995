// Holds an op's gradient against finite differences of its kernel.
#ifndef THAW_TOOLS_PLUGIN_DIFFERENCES_H_
#define THAW_TOOLS_PLUGIN_DIFFERENCES_H_

#include "tools/plugin_probe.h"

namespace thaw::impl {

// `claimed` is what the gradient function gave for `path`, where `weights` reached its output.
// `forward` runs the op alone. The error shows the first element that is wrong.
Status CompareWithDifferences(const OpTrial& trial, const OpProbe& forward,
                              const OpProbe::Gradient& path, const Tensor& weights,
                              const Tensor& claimed);

// "[1,2]"
std::string PositionOf(int64_t element, const Shape& shape);

}  // namespace thaw::impl

#endif  // THAW_TOOLS_PLUGIN_DIFFERENCES_H_
