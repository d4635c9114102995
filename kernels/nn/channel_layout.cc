#include "kernels/nn/channel_layout.h"

#include <algorithm>
#include <utility>

namespace thaw::impl {
namespace {

CentredRows FromElement(const CentredRows& x, int64_t element) {
  return {x.rows + element, x.centre};
}
float CentredAt(const CentredRows& x, int64_t element, int64_t channel) {
  return x.rows[element] - x.centre[channel];
}

void AddRowSums(const CentredRows& u, const CentredRows& v, int64_t rows, int64_t channels,
                double* sums) {
  constexpr int64_t kRowsInFloat =
      64;  // Few enough that a float sum of them loses next to nothing.
  Tensor partials = Tensor::Zeros(DType::kFloat, {2, channels});
  auto* partial = partials.data<float>();
  for (int64_t row = 0; row < rows; row += kRowsInFloat) {
    AddColumnSums(FromElement(u, row * channels), FromElement(v, row * channels),
                  std::min(kRowsInFloat, rows - row), channels, partial, partial + channels);
    for (int64_t i = 0; i < 2 * channels; ++i) sums[i] += std::exchange(partial[i], 0);
  }
}

}  // namespace

Tensor ChannelLayout::Sums(const CentredRows& u, const CentredRows& v, ThreadPool& pool) const {
  constexpr int64_t kMostSlabs = 16;
  constexpr int64_t kGap = kAlignment / sizeof(double);  // So that slabs share no cache line.
  const int64_t slabs =
      std::clamp<int64_t>(per_channel() / 256, 1, std::clamp<int64_t>(outer, 1, kMostSlabs));
  Tensor sums = Tensor::Zeros(DType::kDouble, {slabs, 2 * channels + kGap});
  const auto sums_of = [&](int64_t slab) { return sums.data<double>() + slab * sums.dim(1); };
  const double slab_cycles = static_cast<double>(per_channel() * channels) / (2.0 * slabs);
  pool.ParallelFor(slabs, slab_cycles, [&](int64_t slab, int64_t end_slab) {
    for (; slab < end_slab; ++slab) {
      double* sum = sums_of(slab);
      const int64_t begin = outer * slab / slabs;
      const int64_t end = outer * (slab + 1) / slabs;
      if (inner == 1) {
        AddRowSums(FromElement(u, begin * channels), FromElement(v, begin * channels), end - begin,
                   channels, sum);
        continue;
      }
      Visit(begin, end, [&](int64_t i, int64_t c) {
        sum[c] += CentredAt(u, i, c);
        sum[channels + c] += CentredAt(u, i, c) * CentredAt(v, i, c);
      });
    }
  });
  for (int64_t slab = 1; slab < slabs; ++slab) {
    for (int64_t i = 0; i < 2 * channels; ++i) sums_of(0)[i] += sums_of(slab)[i];
  }
  return sums.View(0, {2, channels});
}

void ChannelLayout::Project(const CentredRows& u, const CentredRows& v, const float* share,
                            const float* factor, float* result, ThreadPool& pool) const {
  pool.ParallelFor(outer, channels * inner / 2.0, [&](int64_t begin, int64_t end) {
    if (inner == 1) {
      return ProjectColumns(FromElement(u, begin * channels), FromElement(v, begin * channels),
                            share, factor, end - begin, channels, result + begin * channels);
    }
    Visit(begin, end, [&](int64_t i, int64_t c) {
      result[i] = (CentredAt(u, i, c) - CentredAt(v, i, c) * share[c]) * factor[c];
    });
  });
}

}  // namespace thaw::impl
