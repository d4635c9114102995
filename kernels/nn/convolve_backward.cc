#include "kernels/nn/convolve_backward.h"

#include <cstring>
#include <numeric>

#include "absl/container/inlined_vector.h"
#include "kernels/product/convolve.h"

namespace thaw::impl {
namespace {

// Inputs that lie a whole number of strides apart are read by the same taps. Their gradient is
// a plain convolution of the output's gradient with those taps, reversed: so no work goes into
// the zeros that a strided convolution leaves between its outputs.
struct AxisPhase {
  int64_t first_input;
  int64_t last_tap;
  int64_t tap_step;
  WindowAxis axis;  // Of that plain convolution.
};
using AxisPhases = absl::InlinedVector<AxisPhase, 2>;
using Phase = std::array<AxisPhase, 3>;

AxisPhases PhasesOf(const WindowAxis& forward) {
  const int64_t stride = forward.stride;
  const int64_t common = std::gcd(stride, forward.dilation);
  const int64_t tap_step = stride / common;
  AxisPhases phases;
  for (int64_t tap = 0; tap < std::min(tap_step, forward.size); ++tap) {
    const int64_t first_input = (forward.InputAt(0, tap) % stride + stride) % stride;
    if (first_input >= forward.input) continue;
    WindowAxis axis = {.input = forward.output,
                       .output = (forward.input - first_input + stride - 1) / stride,
                       .size = (forward.size - tap + tap_step - 1) / tap_step,
                       .dilation = forward.dilation / common};
    const int64_t last_tap = tap + (axis.size - 1) * tap_step;
    axis.pad_before = (forward.InputAt(0, last_tap) - first_input) / stride;
    axis.pad_after = axis.output - 1 + axis.extent() - axis.input - axis.pad_before;
    phases.push_back({first_input, last_tap, tap_step, axis});
  }
  return phases;
}

// [inputs, groups, outputs] becomes [outputs, groups, inputs].
template <size_t kBytes>
void SwapFilterChannels(const char* from, const FilterGroups& groups, char* to) {
  constexpr int64_t kBand = 8;  // Rows that are read side by side, so that writes are adjacent.
  for (int64_t band = 0; band < groups.inputs; band += kBand) {
    const int64_t band_end = std::min(band + kBand, groups.inputs);
    for (int64_t g = 0; g < groups.count; ++g) {
      for (int64_t out = 0; out < groups.outputs; ++out) {
        for (int64_t in = band; in < band_end; ++in) {
          std::memcpy(to + ((out * groups.count + g) * groups.inputs + in) * kBytes,
                      from + ((in * groups.count + g) * groups.outputs + out) * kBytes, kBytes);
        }
      }
    }
  }
}

Tensor ReversedFilter(const Tensor& filter, const Window& forward, const Phase& phase,
                      ThreadPool& pool) {
  const FilterGroups groups(filter.shape(), forward);
  const Shape sizes = {phase[0].axis.size, phase[1].axis.size, phase[2].axis.size};
  Shape shape = sizes.Slice(3 - forward.spatial_rank);
  shape.Append({groups.outputs, forward.channels});
  Tensor reversed(filter.dtype(), shape);
  const size_t tap_bytes = filter.bytes() / forward.taps();
  const auto swap = SizeOf(filter.dtype()) == 4 ? SwapFilterChannels<4> : SwapFilterChannels<8>;
  pool.ParallelFor(sizes.num_elements(), tap_bytes, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      int64_t tap = 0;
      for (int a = 0; a < 3; ++a) {
        const int64_t step = i / sizes.Product(a + 1, 3) % sizes[a];
        tap = tap * forward.axes[a].size + phase[a].last_tap - step * phase[a].tap_step;
      }
      swap(filter.data<char>() + tap * tap_bytes, groups, reversed.data<char>() + i * tap_bytes);
    }
  });
  return reversed;
}

Tensor PhaseGradient(const Tensor& filter, const FilterParts* parts, const Tensor& grads,
                     const Window& forward, const Phase& phase, ThreadPool& pool) {
  const Window window = {.spatial_rank = forward.spatial_rank,
                         .batch = forward.batch,
                         .channels = grads.shape().back(),
                         .axes = {phase[0].axis, phase[1].axis, phase[2].axis}};
  const auto reverse = [&] { return ReversedFilter(filter, forward, phase, pool); };
  if (parts == nullptr || FilterGroups(filter.shape(), forward).is_depthwise()) {
    return Convolve(grads, reverse(), window, pool);
  }
  const FilterParts::Key key = {phase[0].last_tap, phase[1].last_tap, phase[2].last_tap,
                                forward.channels};
  Tensor result(DType::kFloat, window.OutputShape(forward.channels));
  parts->FindOrPack(key, reverse, pool).Convolve(grads, window, {}, result.data<float>(), pool);
  return result;
}

// Spreads the pixels of one phase over the whole gradient.
void InterleavePhase(const Tensor& part, const Window& forward, const Phase& phase, Tensor& whole,
                     ThreadPool& pool) {
  const Shape rows = {forward.batch, phase[0].axis.output, phase[1].axis.output};
  const int64_t columns = phase[2].axis.output;
  const size_t bytes = forward.channels * SizeOf(part.dtype());
  const auto input_at = [&](int a, int64_t i) {
    return phase[a].first_input + i * forward.axes[a].stride;
  };
  pool.ParallelFor(rows.num_elements(), columns * (8 + bytes / 8.0), [&](int64_t row, int64_t end) {
    for (; row < end; ++row) {
      const int64_t plane =
          row / (rows[1] * rows[2]) * forward.depth().input + input_at(0, row / rows[2] % rows[1]);
      const int64_t start =
          (plane * forward.height().input + input_at(1, row % rows[2])) * forward.width().input;
      for (int64_t x = 0; x < columns; ++x) {
        std::memcpy(whole.data<char>() + (start + input_at(2, x)) * bytes,
                    part.data<char>() + (row * columns + x) * bytes, bytes);
      }
    }
  });
}

}  // namespace

const ConstantFilter& FilterParts::FindOrPack(const Key& key, absl::FunctionRef<Tensor()> make,
                                              ThreadPool& pool) const {
  const std::lock_guard lock(*mutex_);
  const auto found = parts_.find(key);
  return (found != parts_.end() ? found : parts_.try_emplace(key, make(), pool).first)->second;
}

Tensor ConvolutionInputGradient(const Tensor& filter, const FilterParts* parts, const Tensor& grads,
                                const Window& window, ThreadPool& pool) {
  const std::array phases = {PhasesOf(window.depth()), PhasesOf(window.height()),
                             PhasesOf(window.width())};
  if (std::ranges::all_of(window.axes, [](const WindowAxis& axis) { return axis.stride == 1; })) {
    return PhaseGradient(filter, parts, grads, window, {phases[0][0], phases[1][0], phases[2][0]},
                         pool);
  }
  Tensor result = Tensor::Zeros(grads.dtype(), window.InputShape());
  for (const AxisPhase& z : phases[0]) {
    for (const AxisPhase& y : phases[1]) {
      for (const AxisPhase& x : phases[2]) {
        const Phase phase = {z, y, x};
        InterleavePhase(PhaseGradient(filter, parts, grads, window, phase, pool), window, phase,
                        result, pool);
      }
    }
  }
  return result;
}

}  // namespace thaw::impl
