// How far apart the cores are. Those that share no cache take five times as long to pass a line,
// and a virtual machine's cores move from minute to minute, so it is measured again and again.
#ifndef THAW_CORE_CORE_DISTANCE_H_
#define THAW_CORE_CORE_DISTANCE_H_

#include <chrono>

namespace thaw::impl {

inline constexpr double kMostCoreDistance = 4;

// How much larger than usual a short job must be to repay sharing. One without recent samples.
double CoreDistance();

bool WantsCoreDistanceSample();
// Says that a line has just come from another core, and that this began at `start`.
void SampleCoreDistance(std::chrono::steady_clock::time_point start);

}  // namespace thaw::impl

#endif  // THAW_CORE_CORE_DISTANCE_H_
