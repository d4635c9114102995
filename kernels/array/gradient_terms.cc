#include "kernels/array/gradient_terms.h"

#include <utility>
#include <vector>

namespace thaw::impl {

Term ZerosShapedLike(Term term) {
  GradientContext& context = *term.context;
  return context.Op("Fill", {context.ShapeOf(term), context.Number(0, term.dtype())});
}

Term AxisSizeOf(Term term, int axis) {
  GradientContext& context = *term.context;
  return context.Op(
      "StridedSlice",
      {context.ShapeOf(term), context.Ints({axis}), context.Ints({axis + 1}), context.Ints({1})},
      {{"shrink_axis_mask", Attr::Int(1)}});
}

Term CountUpTo(Term limit) {
  GradientContext& context = *limit.context;
  return context.Op("Range", {context.Int(0), limit, context.Int(1)});
}

Term OpOnGradient(GradientContext& context, std::string_view op) {
  std::vector<Term> inputs = {context.gradient()};
  for (int i = 1; i < context.num_inputs(); ++i) inputs.push_back(context.input(i));
  return context.Op(op, std::move(inputs), context.attrs());
}

}  // namespace thaw::impl
