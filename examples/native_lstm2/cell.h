// The arithmetic of one unit of one sequence, the same on the CPU and on a GPU.
#ifndef NATIVE_LSTM2_CELL_H_
#define NATIVE_LSTM2_CELL_H_

#include <thaw/custom_op_gpu.h>

#include <cstdint>
#include <cstring>

#define LSTM_INLINE THAW_HOST_DEVICE inline __attribute__((always_inline))

// The GPU's file is compiled twice, so each build needs its own copy of all this.
namespace {  // NOLINT(google-build-namespaces)

// exp(x) - 1, without a branch or a call, so that a loop over it becomes vector code.
LSTM_INLINE float ExpMinusOne(float x) {
  constexpr float kLargest = 80;  // Keeps 2^n finite. The gates saturate long before.
  constexpr float kRounder =
      12582912.F;  // 1.5 * 2^23: adding it leaves an integer in the low bits.
  x = x > kLargest ? kLargest : x;
  x = x < -kLargest ? -kLargest : x;
  const float shifted = x * 1.44269504F + kRounder;
  const float n = shifted - kRounder;
  const float r = (x - n * 0.693359375F) + n * 2.12194440e-4F;  // x - n ln 2, in two exact parts.
  float series = 1.F / 720 + r * (1.F / 5040);
  series = 1.F / 24 + r * (1.F / 120 + r * series);
  series = r + r * r * (0.5F + r * (1.F / 6 + r * series));
  uint32_t bits = 0;
  memcpy(&bits, &shifted, sizeof(bits));
  bits = (bits + 127) << 23;
  float power = 0;
  memcpy(&power, &bits, sizeof(power));
  return power * series + (power - 1);
}

LSTM_INLINE float Sigmoid(float x) { return 1 / (2 + ExpMinusOne(-x)); }

LSTM_INLINE float Tanh(float x) {
  const float grown = ExpMinusOne(2 * x);
  return grown / (grown + 2);
}

// Each of the three is called for every sequence and unit. `is_live` is the sequence's mask, which
// a loop over units can so test once.

// One frame forward. Pointers are to that frame.
struct ForwardStep {
  LSTM_INLINE void operator()(int64_t sequence, int64_t unit, bool is_live) const {
    const int64_t at = sequence * units + unit;
    float* gate = gates + 4 * sequence * units + unit;
    const float j = gate[0] = Tanh(gate[0]);
    const float i = gate[units] = Sigmoid(gate[units]);
    const float f = gate[2 * units] = Sigmoid(gate[2 * units]);
    const float o = gate[3 * units] = Sigmoid(gate[3 * units]);
    if (is_live) {
      c[at] = s[at] = f * s[at] + i * j;
      y[at] = p[at] = o * Tanh(s[at]);
    } else {
      c[at] = s[at];
      y[at] = 0;
    }
  }

  int64_t units;
  const float* mask;
  float* gates;  // Before their activations, and then after.
  float* p;      // These two are carried from frame to frame.
  float* s;
  float* y;
  float* c;
};

// One frame backward.
struct BackwardStep {
  LSTM_INLINE void operator()(int64_t sequence, int64_t unit, bool is_live) const {
    const int64_t at = sequence * units + unit;
    const float* gate = gates + 4 * sequence * units + unit;
    float* d_gate = d_gates + 4 * sequence * units + unit;
    if (!is_live) {
      d_gate[0] = d_gate[units] = d_gate[2 * units] = d_gate[3 * units] = 0;
      return;
    }
    const float j = gate[0];
    const float i = gate[units];
    const float f = gate[2 * units];
    const float o = gate[3 * units];
    const float squashed = Tanh(c[at]);
    const float d_output = d_p[at] + d_y[at];
    const float d_cell = d_s[at] + d_output * o * (1 - squashed * squashed);
    d_gate[0] = d_cell * i * (1 - j * j);
    d_gate[units] = d_cell * j * i * (1 - i);
    d_gate[2 * units] = d_cell * c_before[at] * f * (1 - f);
    d_gate[3 * units] = d_output * squashed * o * (1 - o);
    d_s[at] = d_cell * f;
    d_p[at] = 0;  // The product with the weights follows.
  }

  int64_t units;
  const float* mask;
  const float* gates;
  const float* c;
  const float* c_before;
  const float* d_y;
  float* d_gates;
  float* d_p;  // These two are carried.
  float* d_s;
};

// The p that follows a frame, from the one before it.
struct CarryStep {
  LSTM_INLINE void operator()(int64_t sequence, int64_t unit, bool is_live) const {
    const int64_t at = sequence * units + unit;
    after[at] = is_live ? y[at] : before[at];
  }

  int64_t units;
  const float* mask;
  const float* y;
  const float* before;
  float* after;
};

}  // namespace

#endif  // NATIVE_LSTM2_CELL_H_
