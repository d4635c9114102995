// The equation of an Einsum, such as "...ij,jk->...ik".
#ifndef THAW_KERNELS_PRODUCT_EINSUM_EQUATION_H_
#define THAW_KERNELS_PRODUCT_EINSUM_EQUATION_H_

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/shape.h"

namespace thaw::impl {

// A label is a character of the equation, or stands for an axis of the ellipsis:
// -1 for its last, -2 for the one before, and so on.
using Labels = Shape;

// An equation, for inputs of certain shapes.
struct EinsumAxes {
  std::vector<Labels> inputs;
  Labels output;
  Shape output_shape;
};

class EinsumEquation {
 public:
  static StatusOr<EinsumEquation> Parse(std::string_view equation, int num_inputs);

  // Sizes may be kUnknown.
  StatusOr<EinsumAxes> Bind(std::span<const Shape> shapes) const;
  bool has_ellipsis(int input) const;
  // A kUnknown for each label of an input, the ellipsis aside.
  Shape UnknownSizes(int input) const;

 private:
  // In each, '.' stands for the ellipsis.
  std::vector<std::string> inputs_;
  std::string output_;
};

}  // namespace thaw::impl

#endif  // THAW_KERNELS_PRODUCT_EINSUM_EQUATION_H_
