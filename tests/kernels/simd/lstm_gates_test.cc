#include "kernels/simd/lstm_gates.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "gmock/gmock.h"
#include "tests/kernels/simd/each_target.h"

namespace thaw::impl {
namespace {

// In the order of LstmValues.
std::array<double, 7> NaiveLstmUnit(const LstmCell& cell, const float* gates, double old_state,
                                    int64_t unit) {
  const auto gate = [&](double sum, const float* peephole, double state) {
    return 1 / (1 + std::exp(-sum - (peephole != nullptr ? peephole[unit] * state : 0)));
  };
  const auto block = [&](int index) { return gates[index * cell.units + unit]; };
  const bool forget_is_second = cell.order == GateOrder::kForgetThenCandidate;
  const double input = gate(block(0), cell.input_peephole, old_state);
  const double forget =
      gate(block(forget_is_second ? 1 : 2) + cell.forget_bias, cell.forget_peephole, old_state);
  const double candidate = std::tanh(block(forget_is_second ? 2 : 1));
  double state = input * candidate + forget * old_state;
  if (cell.clip > 0) state = std::clamp<double>(state, -cell.clip, cell.clip);
  const double output = gate(block(3), cell.output_peephole, state);
  return {input, state, forget, output, candidate, std::tanh(state), output * std::tanh(state)};
}

void CheckLstmGates(const LstmCell& cell) {
  const int64_t size = cell.units;
  std::vector<float> gates = RandomFloats(4 * size, 1);
  for (float& gate : gates) gate *= 6;
  gates.front() = NAN;
  gates.back() = -INFINITY;
  const std::vector<float> old_state = RandomFloats(size, 2);

  const int64_t stride = size + 1;  // The element between two results must stay zero.
  std::vector<float> want(7 * stride);
  for (int64_t i = 0; i < size; ++i) {
    const auto values = NaiveLstmUnit(cell, gates.data(), old_state[i], i);
    for (int result = 0; result < 7; ++result) want[result * stride + i] = values[result];
  }
  ForEachTarget([&] {
    std::vector<float> got(want.size());
    const auto at = [&](int result) { return &got[result * stride]; };
    ApplyLstmGates(cell, gates.data(), old_state.data(),
                   {at(0), at(1), at(2), at(3), at(4), at(5), at(6)});
    EXPECT_THAT(got, testing::Pointwise(testing::NanSensitiveFloatNear(1e-6), want)) << cell.units;
  });
}

TEST(LstmGatesTest, MatchesItsNaiveTwin) {
  for (const int64_t units : {1, 7, 16, 37}) {
    const std::vector<float> peepholes = RandomFloats(3 * units, 3);
    CheckLstmGates({.units = units, .forget_bias = 1});
    CheckLstmGates({.units = units,
                    .order = GateOrder::kForgetThenCandidate,
                    .clip = 0.5F,
                    .input_peephole = peepholes.data(),
                    .forget_peephole = &peepholes[units],
                    .output_peephole = &peepholes[2 * units]});
  }
}

}  // namespace
}  // namespace thaw::impl
