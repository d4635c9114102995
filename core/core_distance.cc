#include "core/core_distance.h"

#include <algorithm>
#include <array>
#include <atomic>

#include "core/coarse_clock.h"

namespace thaw::impl {
namespace {

// Nothing depends on it but speed, so threads may overwrite each other's samples.
class DistanceGauge {
 public:
  using Clock = std::chrono::steady_clock;

  bool is_current() const { return CoarseNow() < expiry_.load(); }
  double Read() const { return is_current() ? distance_.load() : 1; }

  void Add(Clock::time_point start) {
    constexpr std::chrono::duration<double, std::nano> kNear(40);
    constexpr std::chrono::milliseconds kLifetime(20);
    const Clock::time_point now = Clock::now();
    const size_t index = count_++ % kSamples;
    samples_[index] = (now - start) / kNear;
    if (index + 1 < kSamples) return;
    std::array<double, kSamples> sorted = {};
    std::ranges::copy(samples_, sorted.begin());
    std::ranges::sort(sorted);
    distance_ = std::clamp(sorted[kSamples / 2], 1.0, kMostCoreDistance);
    expiry_ = now + kLifetime;
  }

 private:
  static constexpr size_t kSamples = 9;

  std::atomic<double> distance_ = 1;
  std::atomic<Clock::time_point> expiry_;
  std::atomic<size_t> count_ = 0;
  std::array<std::atomic<double>, kSamples> samples_ = {};
};

constinit DistanceGauge distance_gauge;

}  // namespace

double CoreDistance() { return distance_gauge.Read(); }

bool WantsCoreDistanceSample() { return !distance_gauge.is_current(); }

void SampleCoreDistance(std::chrono::steady_clock::time_point start) { distance_gauge.Add(start); }

}  // namespace thaw::impl
