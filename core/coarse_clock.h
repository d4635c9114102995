#ifndef THAW_CORE_COARSE_CLOCK_H_
#define THAW_CORE_COARSE_CLOCK_H_

#include <chrono>
#include <ctime>

namespace thaw::impl {

// The steady clock as of the system's last tick, a few milliseconds ago at most, and far cheaper.
inline std::chrono::steady_clock::time_point CoarseNow() {
  timespec now = {};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return std::chrono::steady_clock::time_point(std::chrono::seconds(now.tv_sec) +
                                               std::chrono::nanoseconds(now.tv_nsec));
}

}  // namespace thaw::impl

#endif  // THAW_CORE_COARSE_CLOCK_H_
