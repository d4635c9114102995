// What the MatMul kernels of all devices share.
#ifndef THAW_KERNELS_PRODUCT_MATMUL_H_
#define THAW_KERNELS_PRODUCT_MATMUL_H_

#include <utility>

#include "core/op.h"

namespace thaw::impl {

// Which leading axes an op allows.
enum class Batches : uint8_t { kNone, kEqual, kBroadcast };

// The batched ops take adjoints, where MatMul only transposes.
std::pair<bool, bool> TransposesOf(const Attrs& attrs, Batches batches);

struct MatrixStack;
// Checks the operands.
StatusOr<Shape> MatMulProductShape(const MatrixStack& a, const MatrixStack& b, Batches batches);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_PRODUCT_MATMUL_H_
