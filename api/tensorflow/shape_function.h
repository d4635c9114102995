// Runs a shape function that was written against ops.h.
#ifndef THAW_API_TENSORFLOW_SHAPE_FUNCTION_H_
#define THAW_API_TENSORFLOW_SHAPE_FUNCTION_H_

#include "core/shape_context.h"
#include "tensorflow/c/ops.h"

namespace thaw::impl::tf {

using CShapeFunction = void (*)(TF_ShapeInferenceContext*, TF_Status*);

Status CallShapeFunction(CShapeFunction function, ShapeContext& context);

}  // namespace thaw::impl::tf

#endif  // THAW_API_TENSORFLOW_SHAPE_FUNCTION_H_
