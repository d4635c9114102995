// The innermost loops of a matrix product. Only these depend on the instruction set.
#ifndef THAW_KERNELS_SIMD_GEMM_TILES_H_
#define THAW_KERNELS_SIMD_GEMM_TILES_H_

#include <cstdint>

#include "kernels/simd/gemm.h"

namespace thaw::impl {

// Six rows by four vectors fill 32 registers, and six by two fill 16.
inline constexpr int kTileRows = 6;
inline constexpr int kMostTileVectors = 4;

// A few rows of A times one panel of B, over some of the depth.
struct Tile {
  const float* const* a_rows;
  const int64_t* run_offsets;  // Each row is read in `runs` pieces, which start here.
  int64_t runs;
  int64_t run_length;
  int64_t a_step;  // Between the elements of a run.

  const float* b;  // Rows are read in whole vectors, even beyond `columns`.
  int64_t b_stride;
  bool b_is_far;  // B is too large to be expected in a cache.
  // Memory that later tiles need. It is fetched at `prefetch_step` bytes for each row of B.
  const char* prefetch;
  int64_t prefetch_step;

  float* c;
  int64_t c_stride;
  int64_t columns;
  bool accumulate;
  Epilogue epilogue;  // Its pointers are those of this tile.
};

struct TileKernels {
  int64_t lanes;
  int64_t panel_width;
  // By rows - 1, and vectors - 1.
  void (*multiply[kTileRows][kMostTileVectors])(const Tile&);
  // For an A of one row and one run, by vectors - 1. Memory bounds it, so it reads B in streams.
  void (*multiply_row[kMostTileVectors])(const Tile&);
  // By rows - 1, for a B that lies column by column, `b_stride` apart, and an `a_step` of one.
  // Vectors run along the depth, which suits a B that is narrow, or not worth transposing.
  void (*multiply_by_dots[kTileRows])(const Tile&);
  // Copies at most `panel_width` columns to rows of whole vectors, padded with zeros.
  void (*pack)(const MatrixView& b, float* panel);
};

// Those of the best instruction set that this machine has.
const TileKernels& BestTileKernels();

}  // namespace thaw::impl

#endif  // THAW_KERNELS_SIMD_GEMM_TILES_H_
