// Sizes that depend on values which a dry run does not have.
#ifndef THAW_RUNTIME_MEMORY_GUESS_SIZES_H_
#define THAW_RUNTIME_MEMORY_GUESS_SIZES_H_

#include <span>
#include <string_view>

#include "core/op_schema.h"

namespace thaw::impl {

struct GuessedShape {
  Shape shape;
  std::string_view how;  // Ends the sentence "the size depends on values; ".
};

// Completes what the op's shape function `knows` of one output.
GuessedShape GuessShape(const OpCall& call, std::span<const Shape> inputs, int output,
                        const PartialShape& knows);

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_MEMORY_GUESS_SIZES_H_
