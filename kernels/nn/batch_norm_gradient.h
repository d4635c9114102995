// The gradients of the batch normalisation ops.
#ifndef THAW_KERNELS_NN_BATCH_NORM_GRADIENT_H_
#define THAW_KERNELS_NN_BATCH_NORM_GRADIENT_H_

#include "core/gradient.h"

namespace thaw::impl {

// Each serves all three versions of its op.
Status FusedBatchNormGradient(GradientContext& context);
Status FusedBatchNormGradGradient(GradientContext& context);

Status GlobalNormGradient(GradientContext& context);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_NN_BATCH_NORM_GRADIENT_H_
