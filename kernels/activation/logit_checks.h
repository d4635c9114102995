// What softmax and cross entropy ask of their inputs, on any device.
#ifndef THAW_KERNELS_ACTIVATION_LOGIT_CHECKS_H_
#define THAW_KERNELS_ACTIVATION_LOGIT_CHECKS_H_

#include "core/convert.h"

namespace thaw::impl {

Status CheckSoftmaxLogits(const Shape& logits);

// The matrix to which both broadcast.
StatusOr<Shape> BroadcastLogitsAndLabels(const Shape& logits, const Shape& labels);

Status CheckSparseLabelShape(const Shape& logits, const Shape& labels);
Status CheckLabelRange(const Indices& labels, int64_t classes);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_ACTIVATION_LOGIT_CHECKS_H_
