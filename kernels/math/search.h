// Binary search. Device code shares it.
#ifndef THAW_KERNELS_MATH_SEARCH_H_
#define THAW_KERNELS_MATH_SEARCH_H_

#include <cstdint>

namespace thaw::impl {

// Spelt out because nothing checks that the input is sorted, which std::upper_bound demands.
template <bool kUpper, typename Bound, typename T>
constexpr int64_t CountBoundsBefore(const Bound* bounds, int64_t count, const T& value) {
  int64_t first = 0;
  while (count > 0) {
    const int64_t half = count / 2;
    const Bound& middle = bounds[first + half];
    const bool is_before = kUpper ? !(value < middle) : middle < value;
    first += is_before ? half + 1 : 0;
    count = is_before ? count - half - 1 : half;
  }
  return first;
}

}  // namespace thaw::impl

#endif  // THAW_KERNELS_MATH_SEARCH_H_
