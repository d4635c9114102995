#include "kernels/cuda/sim/host_gemm.h"

#include <algorithm>
#include <cstring>

#ifdef __x86_64__
#define THAW_ALSO_WITH_FMA __attribute__((target_clones("fma", "default")))
#else
#define THAW_ALSO_WITH_FMA
#endif

namespace thaw::impl::gpu::sim {
namespace {

constexpr int kTileRows = 4;
constexpr int kVectorBytes = 32;
constexpr int64_t kPanelDepth = 256;  // A panel of b then takes 16 kB, and stays in the L1 cache.

template <typename T>
struct Panel {
  // NOLINTNEXTLINE(modernize-use-using): GCC drops the attribute from an alias.
  typedef T Vector __attribute__((vector_size(kVectorBytes)));
  static constexpr int64_t kWidth = sizeof(Vector[2]) / sizeof(T);

  // `a` has up to kTileRows rows.
  [[gnu::always_inline]] void AddTile(HostMatrix<T> a, int64_t rows, T* c, int64_t c_step) const {
    Vector sums[kTileRows][2] = {};
    for (int64_t p = 0; p < depth; ++p) {
      Vector left;
      Vector right;
      std::memcpy(&left, values[p], sizeof(Vector));
      std::memcpy(&right, values[p] + kWidth / 2, sizeof(Vector));
#pragma GCC unroll 4
      for (int i = 0; i < kTileRows; ++i) {
        const T factor = a.at(i < rows ? i : 0, p);
        sums[i][0] += factor * left;
        sums[i][1] += factor * right;
      }
    }
    T tile[kTileRows][kWidth];
#pragma GCC unroll 8
    for (int i = 0; i < 2 * kTileRows; ++i) {
      const Vector sum = sums[i / 2][i % 2];
      std::memcpy(tile[i / 2] + i % 2 * kWidth / 2, &sum, sizeof(Vector));
    }
    for (int64_t i = 0; i < rows; ++i) {
      for (int64_t j = 0; j < width; ++j) c[i * c_step + j] += tile[i][j];
    }
  }

  int64_t depth;
  int64_t width;
  T values[kPanelDepth][kWidth];
};

template <typename T>
[[gnu::always_inline]] inline void AddPanels(int64_t m, int64_t n, int64_t k, HostMatrix<T> a,
                                             HostMatrix<T> b, T* c, int64_t c_step) {
  constexpr int64_t kWidth = Panel<T>::kWidth;
  Panel<T> panel;
  for (int64_t first = 0; first < k; first += kPanelDepth) {
    panel.depth = std::min(kPanelDepth, k - first);
    for (int64_t column = 0; column < n; column += kWidth) {
      panel.width = std::min(kWidth, n - column);
      for (int64_t p = 0; p < panel.depth; ++p) {
        if (b.column_step == 1 && panel.width == kWidth) {
          std::memcpy(panel.values[p], b.data + (first + p) * b.row_step + column,
                      sizeof(panel.values[p]));
          continue;
        }
        for (int64_t j = 0; j < kWidth; ++j) {
          panel.values[p][j] = j < panel.width ? b.at(first + p, column + j) : 0;
        }
      }
      for (int64_t row = 0; row < m; row += kTileRows) {
        panel.AddTile(
            {a.data + row * a.row_step + first * a.column_step, a.row_step, a.column_step},
            std::min<int64_t>(kTileRows, m - row), c + row * c_step + column, c_step);
      }
    }
  }
}

THAW_ALSO_WITH_FMA void AddFloats(int64_t m, int64_t n, int64_t k, HostMatrix<float> a,
                                  HostMatrix<float> b, float* c, int64_t c_step) {
  AddPanels(m, n, k, a, b, c, c_step);
}

}  // namespace

void AddProduct(int64_t m, int64_t n, int64_t k, HostMatrix<float> a, HostMatrix<float> b, float* c,
                int64_t c_step) {
  AddFloats(m, n, k, a, b, c, c_step);
}

void AddProduct(int64_t m, int64_t n, int64_t k, HostMatrix<double> a, HostMatrix<double> b,
                double* c, int64_t c_step) {
  AddPanels(m, n, k, a, b, c, c_step);
}

}  // namespace thaw::impl::gpu::sim
