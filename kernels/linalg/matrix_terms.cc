#include "kernels/linalg/matrix_terms.h"

namespace thaw::impl {

Term Times(Term a, Term b) { return a.context->Op("BatchMatMulV2", {a, b}); }

Term AdjointTimes(Term a, Term b) {
  return a.context->Op("BatchMatMulV2", {a, b}, {{"adj_x", Attr::Of(true)}});
}

Term TimesAdjoint(Term a, Term b) {
  return a.context->Op("BatchMatMulV2", {a, b}, {{"adj_y", Attr::Of(true)}});
}

// Transpose would need the rank.
Term Adjoint(Term a) {
  return a.context->Op("Einsum", {a.context->Conj(a)},
                       {{"equation", Attr::String("...ij->...ji")}});
}

Term PlusAdjoint(Term a) { return a + Adjoint(a); }

Term Band(Term a, int below, int above) {
  return a.context->Op("MatrixBandPart", {a, a.context->Int(below), a.context->Int(above)});
}

Term LowerHalf(Term a) { return Band(a, -1, 0) - 0.5 * Band(a, 0, 0); }

Term AsRow(Term vector) {
  return vector.context->Op("ExpandDims", {vector, vector.context->Int(-2)});
}

Term AsColumn(Term vector) {
  return vector.context->Op("ExpandDims", {vector, vector.context->Int(-1)});
}

}  // namespace thaw::impl
