// Tensors on their way between a caller and a graph.
#ifndef THAW_API_INTERNAL_EXCHANGE_H_
#define THAW_API_INTERNAL_EXCHANGE_H_

#include <string_view>

#include "core/tensor.h"

namespace thaw::impl {

// The dtype in which callers see `dtype`. Their languages have no bfloat16, which travels
// as float32, and no quantized types, which travel as their integers.
DType ExchangeType(DType dtype);

// `value` in the dtype of the tensor `name` that it is fed to. Floats may be rounded to
// other floats; any other change of a value is refused.
StatusOr<Tensor> ConvertFeed(Tensor value, DType dtype, std::string_view name);

// The fetched tensor `name` in its exchange type. Refuses handles, which mean nothing outside.
StatusOr<Tensor> ConvertResult(Tensor value, std::string_view name);

}  // namespace thaw::impl

#endif  // THAW_API_INTERNAL_EXCHANGE_H_
