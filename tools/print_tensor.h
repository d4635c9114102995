#ifndef THAW_TOOLS_PRINT_TENSOR_H_
#define THAW_TOOLS_PRINT_TENSOR_H_

#include <string_view>

#include "core/tensor.h"

namespace thaw::impl {

// Prints its name, type and elements. Of a large tensor it prints the corners and statistics.
void PrintTensor(std::string_view name, const Tensor& tensor);

}  // namespace thaw::impl

#endif  // THAW_TOOLS_PRINT_TENSOR_H_
