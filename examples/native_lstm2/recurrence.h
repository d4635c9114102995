// The loops over frames. `Each(context, batch, step)` runs a step of cell.h on one device.
#ifndef NATIVE_LSTM2_RECURRENCE_H_
#define NATIVE_LSTM2_RECURRENCE_H_

#include <cstdlib>

#include "cell.h"

namespace {  // NOLINT(google-build-namespaces)

using thaw::plugin::KernelContext;
using Matrix = thaw::plugin::Matrix<float>;

enum Input { kX, kW, kY0, kC0, kMask, kStart, kStep, kY, kC, kH, kDY, kDD };

// The shape function has checked all the shapes.
struct Frames {
  explicit Frames(const KernelContext& context)
      : length(context.input(kX).dim(0)),
        batch(context.input(kX).dim(1)),
        units(context.input(kW).dim(0)),
        state(batch * units),
        start(context.input(kStart).scalar<int32_t>()),
        step(context.input(kStep).scalar<int32_t>()) {
    thaw::plugin::Require(step != 0, "step must not be 0");
    thaw::plugin::Require(start >= 0 && (start < length || start == 0), "start is ", start,
                          ", but there are ", length, " frames");
    visits = (length - start + std::abs(step) - 1) / std::abs(step);
  }

  // The frame of a visit.
  int64_t At(int64_t visit) const { return (step > 0 ? start : length - 1 - start) + visit * step; }

  int64_t length, batch, units;
  int64_t state;  // The elements of one frame of y.
  int64_t start, step;
  int64_t visits = 0;
};

inline const float* In(const KernelContext& context, Input input) {
  return context.input(input).data<float>();
}

// `packed_w` is null unless the kernel has packed constant weights.
template <typename Each>
void Forward(KernelContext& context, const void* packed_w, const Each& each) {
  const Frames frames(context);
  const auto [length, batch, units, state, start, step, visits] = frames;
  auto* y = context.Allocate<float>(0, {length, batch, units});
  auto* c = context.Allocate<float>(1, {length, batch, units});
  auto* h = context.Allocate<float>(2, {length, batch, 4 * units});
  auto* s = context.Allocate<float>(3, {batch, units});
  auto* p = context.Scratch<float>(state);
  context.Copy(h, In(context, kX), length * 4 * state);
  context.Copy(p, In(context, kY0), state);
  context.Copy(s, In(context, kC0), state);
  if (visits < length) {
    context.Zero(y, length * state);
    context.Zero(c, length * state);
  }

  Matrix w{In(context, kW), 4 * units, false, packed_w};
  if (packed_w == nullptr && visits > 1) w = context.Pack(units, 4 * units, w);
  const float* mask = In(context, kMask);
  for (int64_t visit = 0; visit < visits; ++visit) {
    const int64_t t = frames.At(visit);
    float* gates = h + t * 4 * state;
    context.Gemm<float>(batch, units, 4 * units, {p, units}, w, gates, 4 * units, true);
    each(context, batch,
         ForwardStep{units, mask + t * batch, gates, p, s, y + t * state, c + t * state});
  }
}

// The p that each frame started from, so that one product gives the gradient of the weights.
template <typename Each>
const float* RecallInputs(KernelContext& context, const Frames& frames, const Each& each) {
  const int64_t state = frames.state;
  auto* p = context.Scratch<float>(frames.length * state);
  if (frames.visits < frames.length) context.Zero(p, frames.length * state);
  if (frames.visits > 0) context.Copy(p + frames.At(0) * state, In(context, kY0), state);
  for (int64_t visit = 0; visit + 1 < frames.visits; ++visit) {
    const int64_t t = frames.At(visit);
    each(context, frames.batch,
         CarryStep{frames.units, In(context, kMask) + t * frames.batch, In(context, kY) + t * state,
                   p + t * state, p + frames.At(visit + 1) * state});
  }
  return p;
}

template <typename Each>
void Backward(KernelContext& context, const Each& each) {
  const Frames frames(context);
  const auto [length, batch, units, state, start, step, visits] = frames;
  auto* d_x = context.Allocate<float>(0, {length, batch, 4 * units});
  auto* d_w = context.Allocate<float>(1, {units, 4 * units});
  auto* d_p = context.Allocate<float>(2, {batch, units});
  auto* d_s = context.Allocate<float>(3, {batch, units});
  context.Zero(d_p, state);
  context.Copy(d_s, In(context, kDD), state);
  if (visits < length) context.Zero(d_x, length * 4 * state);

  Matrix w_transposed = Matrix{In(context, kW), 4 * units}.Transposed();
  if (visits > 1) w_transposed = context.Pack(4 * units, units, w_transposed);
  const float* c = In(context, kC);
  for (int64_t visit = visits; visit-- > 0;) {
    const int64_t t = frames.At(visit);
    float* d_gates = d_x + t * 4 * state;
    const float* c_before = visit > 0 ? c + frames.At(visit - 1) * state : In(context, kC0);
    each(context, batch,
         BackwardStep{units, In(context, kMask) + t * batch, In(context, kH) + t * 4 * state,
                      c + t * state, c_before, In(context, kDY) + t * state, d_gates, d_p, d_s});
    context.Gemm<float>(batch, 4 * units, units, {d_gates, 4 * units}, w_transposed, d_p, units,
                        true);
  }
  const Matrix p{RecallInputs(context, frames, each), units};
  context.Gemm<float>(units, length * batch, 4 * units, p.Transposed(), {d_x, 4 * units}, d_w,
                      4 * units);
}

}  // namespace

#endif  // NATIVE_LSTM2_RECURRENCE_H_
