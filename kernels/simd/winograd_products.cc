#include "kernels/simd/winograd_products.h"

#include <algorithm>
#include <vector>

#include "kernels/simd/gemm_tiles.h"
#include "kernels/simd/winograd_transforms.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/winograd_products.cc"
#include "hwy/foreach_target.h"
#include "hwy/highway.h"
#include "kernels/simd/epilogue-inl.h"

HWY_BEFORE_NAMESPACE();
namespace thaw::impl::HWY_NAMESPACE {
namespace {

// One group of tiles, one block of the depth, one vector of outputs and one row of six products.
struct ProductRow {
  const float* inputs;
  const float* filter;  // At the first tap that the row needs.
  int64_t depth_stride;
  int64_t tap_stride;
  float point;  // At which the columns of the filter are evaluated.
  const float* scales;
  float* products;
  int64_t tile_stride;
  int64_t position_stride;
  bool accumulate;
  const char* prefetch;  // Moves on by `prefetch_step` bytes for each input channel.
  int64_t prefetch_step;
};

// The outer rows, at zero and infinity, take one row of taps as it is.
template <bool kIsOuter>
HWY_NOINLINE void MultiplyProductRow(const ProductRow& shared) {
  const ProductRow row = shared;  // A copy that no store can alias.
  const FloatTag d;
  FloatVec sums[FewTiles::kGroup][6];
  THAW_UNROLLED
  for (auto& of_tile : sums) {
    THAW_UNROLLED
    for (FloatVec& sum : of_tile) sum = hn::Zero(d);
  }
  const FloatVec point = hn::Set(d, row.point);
  const float* filter = row.filter;
  const char* prefetch = row.prefetch;
  for (const float* input = row.inputs; input != row.inputs + FewTiles::kDepth; ++input) {
    const auto add = [&](int x, FloatVec weight) HWY_ATTR {
      THAW_UNROLLED
      for (int t = 0; t < FewTiles::kGroup; ++t) {
        sums[t][x] =
            hn::MulAdd(weight, hn::Set(d, input[(t * 36 + x) * FewTiles::kDepth]), sums[t][x]);
      }
    };
    FloatVec taps[3];
    THAW_UNROLLED
    for (int x = 0; x < 3; ++x) {
      const auto tap = [&](int y)
                           HWY_ATTR { return hn::LoadU(d, filter + (3 * y + x) * row.tap_stride); };
      taps[x] = kIsOuter ? tap(0) : hn::MulAdd(hn::MulAdd(tap(2), point, tap(1)), point, tap(0));
    }
    add(0, taps[0]);
    add(5, taps[2]);
    THAW_UNROLLED
    for (int x = 1; x < 5; x += 2) {
      const FloatVec at = hn::Set(d, x == 1 ? kNearPoint : kFarPoint);
      add(x, hn::MulAdd(hn::MulAdd(taps[2], at, taps[1]), at, taps[0]));
      add(x + 1, hn::MulAdd(hn::MulSub(taps[2], at, taps[1]), at, taps[0]));
    }
    __builtin_prefetch(prefetch, 0, 2);
    __builtin_prefetch(prefetch + kAlignment, 0, 2);
    prefetch += row.prefetch_step;
    filter += row.depth_stride;
  }
  THAW_UNROLLED
  for (int t = 0; t < FewTiles::kGroup; ++t) {
    THAW_UNROLLED
    for (int x = 0; x < 6; ++x) {
      float* to = row.products + t * row.tile_stride + x * row.position_stride;
      const FloatVec before = row.accumulate ? hn::LoadU(d, to) : hn::Zero(d);
      hn::StoreU(hn::MulAdd(sums[t][x], hn::Set(d, row.scales[x]), before), d, to);
    }
  }
}

// Columns [first, first + count) lie in one panel.
void MultiplyTilesByColumns(const FewTiles& tiles, const PackedMatrix& filter, const float* scales,
                            int64_t first, int64_t count) {
  constexpr float kPoints[] = {0, kNearPoint, -kNearPoint, kFarPoint, -kFarPoint, 0};
  const int64_t width = filter.kernels().panel_width;
  const int64_t channels = filter.rows() / 9;
  const int64_t block_size = FewTiles::kDepth * width;
  const float* panel = filter.data() + first / width * width * filter.rows();
  ProductRow row = {.depth_stride = width,
                    .tap_stride = channels * width,
                    .tile_stride = tiles.product_stride,
                    .position_stride = filter.columns()};
  // The calls for one block share the fetching of the next, tap by tap.
  const int64_t calls = tiles.count / FewTiles::kGroup * 6 * (count / kFloatLanes);
  const int64_t calls_for_tap = std::max<int64_t>(calls / 9, 1);
  row.prefetch_step = width * sizeof(float) / calls_for_tap;
  for (int64_t block = 0; block < channels / FewTiles::kDepth; ++block) {
    const bool is_last = (block + 1) * FewTiles::kDepth == channels;
    const float* next = panel + (is_last ? filter.rows() * width : (block + 1) * block_size);
    int64_t call = 0;
    row.accumulate = block > 0;
    for (int64_t tile = 0; tile < tiles.count; tile += FewTiles::kGroup) {
      for (int64_t y = 0; y < 6; ++y) {
        row.inputs = tiles.inputs + ((block * tiles.count + tile) * 36 + 6 * y) * FewTiles::kDepth;
        row.point = kPoints[y];
        row.scales = scales + 6 * y;
        for (int64_t column = first; column < first + count; column += kFloatLanes, ++call) {
          row.filter =
              panel + block * block_size + column % width + (y == 5 ? 6 * row.tap_stride : 0);
          row.products =
              tiles.products + tile * row.tile_stride + 6 * y * row.position_stride + column;
          row.prefetch = reinterpret_cast<const char*>(
                             next + std::min<int64_t>(call / calls_for_tap, 8) * row.tap_stride) +
                         call % calls_for_tap * FewTiles::kDepth * row.prefetch_step;
          (y == 0 || y == 5 ? MultiplyProductRow<true> : MultiplyProductRow<false>)(row);
        }
      }
    }
  }
}

}  // namespace
}  // namespace thaw::impl::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace thaw::impl {

HWY_EXPORT(MultiplyTilesByColumns);

void MultiplyFewTiles(const FewTiles& tiles, const PackedMatrix& filter, ThreadPool& pool) {
  // The loops leave out the denominators: each is the factor of the first tap that its product has.
  static const std::vector<float> kScales = [] {
    const std::vector<float>& transform = WinogradFilterTransform(WinogradTile::kFourByFour);
    std::vector<float> scales;
    for (auto row = transform.begin(); row != transform.end(); row += 9) {
      scales.push_back(*std::find_if(row, row + 9, [](float factor) { return factor != 0; }));
    }
    return scales;
  }();
  const TileKernels& kernels = filter.kernels();
  const bool has_panels_for_all = filter.columns() >= kernels.panel_width * pool.size();
  const int64_t share = has_panels_for_all ? kernels.panel_width : kernels.lanes;
  pool.ForEachTask(filter.columns() / share, [&](int64_t index, int /*thread*/) {
    HWY_DYNAMIC_DISPATCH(MultiplyTilesByColumns)
    (tiles, filter, kScales.data(), index * share, share);
  });
}

}  // namespace thaw::impl
#endif
