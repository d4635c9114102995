// A tensor's elements as text, laid out as tf.print does.
#ifndef THAW_KERNELS_STRINGS_SUMMARY_H_
#define THAW_KERNELS_STRINGS_SUMMARY_H_

#include <cstdint>
#include <string>

#include "core/tensor.h"

namespace thaw::impl {

// Shows `edge_items` at both ends of each axis, or everything where that is negative.
std::string PrintedElements(const Tensor& tensor, int64_t edge_items);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_STRINGS_SUMMARY_H_
