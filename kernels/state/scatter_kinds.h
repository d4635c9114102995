// The ways to scatter into a variable. Each has ops for both kinds of variable.
#ifndef THAW_KERNELS_STATE_SCATTER_KINDS_H_
#define THAW_KERNELS_STATE_SCATTER_KINDS_H_

#include <string_view>

#include "kernels/array/scatter.h"

namespace thaw::impl {

struct ScatterKind {
  std::string_view name;
  ScatterMode mode;
  std::string_view types;
  bool has_nd_ops;
};

inline constexpr ScatterKind kScatterKinds[] = {
    {"Update", ScatterMode::kUpdate, "type", true},
    {"Add", ScatterMode::kAdd, "{numbers, quantized}", true},
    {"Sub", ScatterMode::kSub, "{numbers, quantized}", true},
    {"Mul", ScatterMode::kMul, "{numbers, quantized}", false},
    {"Div", ScatterMode::kDiv, "{numbers, quantized}", false},
    {"Min", ScatterMode::kMin, "{reals, quantized}", true},
    {"Max", ScatterMode::kMax, "{reals, quantized}", true},
};

}  // namespace thaw::impl

#endif  // THAW_KERNELS_STATE_SCATTER_KINDS_H_
