// Runs a test on every instruction set that both the build and the machine have.
#ifndef THAW_TESTS_KERNELS_SIMD_EACH_TARGET_H_
#define THAW_TESTS_KERNELS_SIMD_EACH_TARGET_H_

#include <cstdint>
#include <random>
#include <vector>

#include "gtest/gtest.h"
#include "hwy/targets.h"

namespace thaw::impl {

template <typename Body>
void ForEachTarget(const Body& body) {
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    body();
  }
  hwy::SetSupportedTargetsForTest(0);
}

// Uniform in [-1, 1), and the same for the same seed.
inline std::vector<float> RandomFloats(int64_t count, uint32_t seed) {
  std::minstd_rand generator(seed + 1);
  std::uniform_real_distribution<float> uniform(-1, 1);
  std::vector<float> values(count);
  for (float& value : values) value = uniform(generator);
  return values;
}

}  // namespace thaw::impl

#endif  // THAW_TESTS_KERNELS_SIMD_EACH_TARGET_H_
