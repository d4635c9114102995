// NumPy's .npy and .npz files. None of these functions throws.
#ifndef THAW_CORE_IO_NPY_H_
#define THAW_CORE_IO_NPY_H_

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/tensor.h"

namespace thaw::impl {

// The arrays of an .npz file, in its order, named without ".npy".
using NamedTensors = std::vector<std::pair<std::string, Tensor>>;

// Byte strings and Unicode strings (as UTF-8) both give kString. Pickles are refused.
StatusOr<Tensor> ReadNpy(std::string_view path);
StatusOr<Tensor> ParseNpy(std::string_view bytes);
StatusOr<NamedTensors> ReadNpz(std::string_view path);
StatusOr<NamedTensors> ParseNpz(std::string_view bytes);

// NumPy lacks some dtypes: bfloat16 is written as float32, quantized types as their integers
// and strings as bytes padded with NUL. A file appears whole or not at all.
Status WriteNpy(std::string_view path, const Tensor& tensor);
StatusOr<std::string> SerializeNpy(const Tensor& tensor);
Status WriteNpz(std::string_view path, const NamedTensors& tensors);
StatusOr<std::string> SerializeNpz(const NamedTensors& tensors);

}  // namespace thaw::impl

#endif  // THAW_CORE_IO_NPY_H_
