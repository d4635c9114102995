// The algebra that gradients of matrix ops are written in. Each term is a batch of matrices.
#ifndef THAW_KERNELS_LINALG_MATRIX_TERMS_H_
#define THAW_KERNELS_LINALG_MATRIX_TERMS_H_

#include "core/gradient.h"

namespace thaw::impl {

Term Times(Term a, Term b);
Term AdjointTimes(Term a, Term b);  // a^H b
Term TimesAdjoint(Term a, Term b);  // a b^H
Term Adjoint(Term a);
Term PlusAdjoint(Term a);

// Zero outside the band. A count of -1 keeps that whole triangle.
Term Band(Term a, int below, int above);
// The lower triangle, with its diagonal halved.
Term LowerHalf(Term a);

// A vector as a matrix of one row or one column, which scales columns or rows.
Term AsRow(Term vector);
Term AsColumn(Term vector);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_LINALG_MATRIX_TERMS_H_
