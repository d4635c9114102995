// Which dtype could stand in for another.
#ifndef THAW_CORE_NEAREST_DTYPE_H_
#define THAW_CORE_NEAREST_DTYPE_H_

#include <optional>
#include <string>
#include <string_view>

#include "core/dtype.h"

namespace thaw::impl {

// True where a cast from `from` to `to` and back changes no value.
bool CastIsExact(DType from, DType to);

// Lower is nearer: exact casts come first, and within those and the rest, the same kind of number.
// Nothing where `to` cannot stand in at all, as an integer cannot for a float.
std::optional<int> CastDistance(DType from, DType to);

std::optional<DType> NearestDType(DType dtype, DTypeSet choices);

// "T is int64, but it takes {float32, int32}, of which int32 is nearest"
std::string DescribeDTypeMiss(std::string_view attr, DType found, DTypeSet allowed);

}  // namespace thaw::impl

#endif  // THAW_CORE_NEAREST_DTYPE_H_
