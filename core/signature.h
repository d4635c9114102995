// The notation in which ops are declared.
//
//   signature   ConcatV2(values: N * T, axis: Tidx) -> (output: T)
//   argument    name: [ref] [COUNT_ATTR *] (DTYPE | TYPE_ATTR | TYPE_LIST_ATTR)
//   attributes  name: KIND [>= MINIMUM] [= DEFAULT]; name: ...
//
// KIND is int, float, bool, string, type, shape, tensor or func; a set of dtypes such as
// `numbers` or `{floats, int32}`; a set of strings such as `{'SAME', 'VALID'}`; or list(KIND).
// A default is 1, 0.5, true, 'text', int32, or a [list]. Shapes are [2, -1], or ? for any.
#ifndef THAW_CORE_SIGNATURE_H_
#define THAW_CORE_SIGNATURE_H_

#include <string_view>

#include "core/op_schema.h"

namespace thaw::impl {

// Sets the name, inputs and outputs of `op`.
Status ParseSignature(std::string_view text, OpSchema& op);

// Adds to the attributes of `op`.
Status ParseAttrs(std::string_view text, OpSchema& op);

// Checks that the arguments of `op` refer to attributes that exist, of the right kinds.
Status CheckSignature(const OpSchema& op);

}  // namespace thaw::impl

#endif  // THAW_CORE_SIGNATURE_H_
