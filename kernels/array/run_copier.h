// The innermost step of every op that only moves data.
#ifndef THAW_KERNELS_ARRAY_RUN_COPIER_H_
#define THAW_KERNELS_ARRAY_RUN_COPIER_H_

#include <algorithm>
#include <cstring>
#include <string>

#include "core/tensor.h"

namespace thaw::impl {

// What moving a byte costs, for ThreadPool::ParallelFor.
inline constexpr double kCyclesPerMovedByte = 0.125;

// A run so short that one instruction moves it.
template <size_t kBytes>
struct FixedRunCopier {
  static constexpr size_t kRunBytes = kBytes;
  void operator()(const char* from, char* to) const { std::memcpy(to, from, kBytes); }
};

template <typename T>
struct RunCopier {
  void operator()(const char* from, char* to) const {
    std::copy_n(reinterpret_cast<const T*>(from), count, reinterpret_cast<T*>(to));
  }
  int64_t count;
};

// Calls `body(copy)`, where `copy(from, to)` copies `count` adjacent elements of `dtype`. The body
// is compiled for a few sizes, not for each dtype, and should be no more than a loop.
template <typename Body>
void WithRunCopier(DType dtype, int64_t count, const Body& body) {
  if (dtype == DType::kString) return body(RunCopier<std::string>{count});
  if (kHandles.contains(dtype)) return body(RunCopier<ObjectPtr>{count});
  switch (const int64_t bytes = count * SizeOf(dtype)) {
    case 1:
      return body(FixedRunCopier<1>());
    case 2:
      return body(FixedRunCopier<2>());
    case 4:
      return body(FixedRunCopier<4>());
    case 8:
      return body(FixedRunCopier<8>());
    case 16:
      return body(FixedRunCopier<16>());
    default:
      return body(RunCopier<char>{bytes});
  }
}

}  // namespace thaw::impl

#endif  // THAW_KERNELS_ARRAY_RUN_COPIER_H_
