// Between NumPy's arrays and tensors, without copies where the layouts agree.
#ifndef THAW_PYTHON_STUB_ARRAYS_H_
#define THAW_PYTHON_STUB_ARRAYS_H_

#include <string_view>

#include "core/tensor.h"
#include "python_stub/bindings.h"

namespace thaw::impl {

// Must come before the other functions.
void ImportNumpy();

// Anything that NumPy reads as an array, in the dtype of the tensor `name`. The result may
// borrow the memory of `value`, which may first be replaced by an array made from it.
Tensor FeedFromPython(nb::object& value, DType dtype, std::string_view name);

// Likewise, but in the dtype that NumPy reads it as.
Tensor ArrayFromPython(nb::object& value, std::string_view name);

// An array that takes over the fetched tensor `name`; for rank 0, a NumPy scalar or bytes.
nb::object ResultToPython(Tensor result, std::string_view name);

}  // namespace thaw::impl

#endif  // THAW_PYTHON_STUB_ARRAYS_H_
