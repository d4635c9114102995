// Makes up sizes, tensors and attributes: mostly ordinary ones, and often those at an edge.
#ifndef THAW_TESTS_FUZZ_OPS_VALUES_H_
#define THAW_TESTS_FUZZ_OPS_VALUES_H_

#include "core/op_schema.h"
#include "tests/fuzz/ops/choices.h"

namespace thaw::impl::fuzz {

int64_t AnySize(Choices& choices);   // Small, and often zero or just beside a vector's width.
int64_t HugeSize(Choices& choices);  // Only an empty tensor can have it.
int64_t AnyInteger(Choices& choices);
Shape AnyShape(Choices& choices);

// These three throw StatusError for a tensor that would be slow to compute with.
Tensor AnyTensor(Choices& choices, DType dtype, const Shape& shape);
// Repeats the elements, so that indices that were valid stay so.
Tensor Resized(const Tensor& tensor, const Shape& shape);
Tensor Retyped(const Tensor& tensor, DType dtype);

Tensor WithOtherElements(Choices& choices, const Tensor& tensor);

// `old` may be null. Otherwise the result is often a small change to it.
Attr AnyAttr(Choices& choices, const AttrSchema& schema, const Attr* old);

}  // namespace thaw::impl::fuzz

#endif  // THAW_TESTS_FUZZ_OPS_VALUES_H_
