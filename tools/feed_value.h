// The VALUE of `--feed NAME=VALUE`.
#ifndef THAW_TOOLS_FEED_VALUE_H_
#define THAW_TOOLS_FEED_VALUE_H_

#include <string_view>

#include "core/tensor.h"

namespace thaw::impl {

// Refuses a flag that is not NAME=VALUE.
Status CheckFeedFlag(std::string_view flag);

// Reads FILE.npy; @FILE, whose bytes are one string; or a literal: a number, true or false,
// nested JSON lists, or for a string tensor any other text. The result may still need
// converting to `dtype`. A single literal or file becomes a batch of one where `shape` says so.
StatusOr<Tensor> ReadFeedValue(std::string_view text, DType dtype, const PartialShape& shape);

}  // namespace thaw::impl

#endif  // THAW_TOOLS_FEED_VALUE_H_
