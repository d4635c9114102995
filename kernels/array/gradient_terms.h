// Pieces that the gradients of many ops are made of.
#ifndef THAW_KERNELS_ARRAY_GRADIENT_TERMS_H_
#define THAW_KERNELS_ARRAY_GRADIENT_TERMS_H_

#include <algorithm>
#include <cstddef>
#include <string_view>

#include "core/gradient.h"

namespace thaw::impl {

// Unlike the op ZerosLike, it makes a loop keep only the shape.
Term ZerosShapedLike(Term term);
// The size of one axis, as an int32 scalar. A negative axis counts from the end.
Term AxisSizeOf(Term term, int axis);
// The int32 vector 0, 1, ... below the scalar `limit`.
Term CountUpTo(Term limit);

// Applies `op` to the gradient in place of input 0, with the node's other inputs and attributes.
Term OpOnGradient(GradientContext& context, std::string_view op);

// Lets a string literal be a template argument.
template <size_t kSize>
struct OpNameLiteral {
  constexpr OpNameLiteral(const char (&name)[kSize]) {  // NOLINT(google-explicit-constructor)
    std::copy_n(name, kSize, text);
  }

  char text[kSize] = {};
};

// For an op that is linear in input 0, and whose adjoint is the op `kAdjoint`.
template <OpNameLiteral kAdjoint>
Status GradientByAdjoint(GradientContext& context) {
  context.Set(0, OpOnGradient(context, kAdjoint.text));
  return OkStatus();
}

}  // namespace thaw::impl

#endif  // THAW_KERNELS_ARRAY_GRADIENT_TERMS_H_
