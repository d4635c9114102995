// Finding NaN and infinity in tensors.
#ifndef THAW_RUNTIME_MONITORING_FLAWS_H_
#define THAW_RUNTIME_MONITORING_FLAWS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "core/op_schema.h"

namespace thaw::impl {

// In the order in which they explain a NaN: a negative infinity is so often a mask.
enum class Flaw : uint8_t { kNan, kPositiveInfinity, kNegativeInfinity, kNone };

std::string_view ToString(Flaw flaw);  // "NaN", "+inf", "-inf"

inline constexpr DTypeSet kInexact = kFloats | kComplexes;

// One for each element, or none at all where each is finite. `tensor` may be on any device.
std::vector<Flaw> FindFlaws(const Tensor& tensor);

// What a forward op leaves for its gradient, in a form that is up to the device.
inline bool IsReserveSpace(const ArgSchema& arg) {
  return arg.name.find("reserve") != std::string::npos;
}

// The position of an element on each axis.
Shape Coordinates(const Shape& shape, int64_t index);
// Which element of `input` broadcasts to that `index` of `output`.
int64_t BroadcastIndex(const Shape& input, const Shape& output, int64_t index);

// Both take numbers on the host.
std::string ElementText(const Tensor& tensor, int64_t index);
std::string RangeText(const Tensor& tensor);  // "from -1 to 2.5"

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_MONITORING_FLAWS_H_
