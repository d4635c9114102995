// Cuts a product into tasks for the threads, and those into blocks for the caches.
//
// B is read in panels as wide as a tile, and a block of one panel serves many rows of A from the
// second-level cache while the next block is fetched. A is never copied.
#include "kernels/simd/gemm.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <utility>

#include "core/core_distance.h"
#include "kernels/simd/gemm_memory.h"
#include "kernels/simd/gemm_tiles.h"

namespace thaw::impl {
namespace {

// A block of B then takes 128 KB at most, and one of A 384 KB.
constexpr int64_t kBlockDepth = 512;
constexpr int64_t kBlockRows = 32 * kTileRows;
// Each block of dot products ends in slow sums across vectors, so these are deeper.
constexpr int64_t kDotDepth = 2048;
// For a block of B that is packed on the stack.
constexpr int64_t kScratchDepth = 128;
constexpr int64_t kWidestPanel = 64;
// A B of more elements does not stay in the first-level cache.
constexpr int64_t kNearestElements = 12 << 10;
// One of this many stays in the second-level cache, beside the rest.
constexpr int64_t kCachedElements = 64 << 10;
// One of more elements comes from the last cache at best.
constexpr int64_t kNearElements = 1 << 20;
constexpr int64_t kAtRowStart = 0;

int64_t DivideUp(int64_t count, int64_t divisor) { return (count + divisor - 1) / divisor; }

// The size of equal parts, none above `most`, that `count` is cut into.
int64_t EvenPart(int64_t count, int64_t most) {
  return count <= most ? count : DivideUp(count, DivideUp(count, most));
}

int64_t VectorsFor(const TileKernels& kernels, int64_t columns) {
  return (columns + kernels.lanes - 1) >> std::countr_zero(static_cast<uint64_t>(kernels.lanes));
}

int64_t PaddedColumns(int64_t columns) {
  const TileKernels& kernels = BestTileKernels();
  return VectorsFor(kernels, columns) * kernels.lanes;
}

enum class PanelSource : uint8_t { kPacked, kInPlace, kPackedOnUse, kByColumns };

// One product, with no size zero.
struct GemmJob {
  const TileKernels& kernels;
  const PatchMatrix& a;
  int64_t a_step;
  int64_t rows;
  MatrixView b;  // Of a packed B, only the data and the sizes.
  PanelSource source;
  const GemmOutput& c;
  // The rows of a packed B's panels, and which of them is B's first.
  int64_t packed_rows = 0;
  int64_t first_packed_row = 0;
};

// Some of the depth: whole runs of A, or a part of one.
struct DepthBlock {
  int64_t first;
  int64_t size;
  const int64_t* run_offsets;
  int64_t runs;
};

void FindRows(const PatchMatrix& a, int64_t first, int64_t count, const float** rows) {
  std::array<int64_t, 4> point = {};
  for (int axis = 3; first > 0; --axis) {
    point[axis] = first % a.grid[axis];
    first /= a.grid[axis];
  }
  for (int64_t done = 0; done < count;) {
    const float* row = a.data;
    for (int axis = 0; axis < 4; ++axis) row += point[axis] * a.grid_strides[axis];
    const int64_t line = std::min(count - done, a.grid[3] - point[3]);
    for (int64_t i = 0; i < line; ++i) rows[done++] = row + i * a.grid_strides[3];
    point[3] = 0;
    for (int axis = 2; axis >= 0 && ++point[axis] == a.grid[axis]; --axis) point[axis] = 0;
  }
}

// Multiplies `count` rows by the block of B that `tile` points to.
void MultiplyRows(const GemmJob& job, Tile& tile, int64_t count) {
  const int64_t vectors = VectorsFor(job.kernels, tile.columns);
  const bool by_dots = job.source == PanelSource::kByColumns;
  if (job.rows == 1 && tile.runs == 1 && !by_dots)
    return job.kernels.multiply_row[vectors - 1](tile);

  const int64_t depth = tile.runs * tile.run_length;
  const int64_t tiles = DivideUp(count, kTileRows);
  tile.prefetch = reinterpret_cast<const char*>(tile.b);
  tile.prefetch_step = 0;
  if (job.source == PanelSource::kPacked && tiles > 1) {
    // The tiles share the fetching of the next block, which follows this one. A lone tile reads
    // B in one sweep, which the hardware prefetches better.
    const int64_t row_bytes = tile.b_stride * sizeof(float);
    tile.prefetch += depth * row_bytes;
    tile.prefetch_step = DivideUp(row_bytes, tiles);
  }
  for (int64_t left = tiles; left > 0; --left) {
    // A tile of few rows is slow, so the last tiles share the shortfall.
    const int64_t rows =
        count > left * (kTileRows - 1) ? kTileRows : (left == 1 ? count : DivideUp(count, left));
    (by_dots ? job.kernels.multiply_by_dots[rows - 1]
             : job.kernels.multiply[rows - 1][vectors - 1])(tile);
    count -= rows;
    tile.a_rows += rows;
    tile.c += rows * tile.c_stride;
    if (tile.epilogue.residual != nullptr) tile.epilogue.residual += rows * tile.c_stride;
    tile.prefetch += depth * tile.prefetch_step;
  }
}

void FindPackedBlock(const GemmJob& job, int64_t column, const DepthBlock& block, Tile& tile) {
  tile.b_stride = VectorsFor(job.kernels, tile.columns) * job.kernels.lanes;
  tile.b =
      job.b.data + column * job.packed_rows + (job.first_packed_row + block.first) * tile.b_stride;
}

// Points `tile` at a block of B, which is copied to `scratch` where it cannot be read in place.
void FindBlockOfB(const GemmJob& job, int64_t column, const DepthBlock& block, float* scratch,
                  Tile& tile) {
  if (job.source == PanelSource::kPacked) return FindPackedBlock(job, column, block, tile);
  tile.b_stride = VectorsFor(job.kernels, tile.columns) * job.kernels.lanes;
  const MatrixView part = job.b.Block(block.first, column, block.size, tile.columns);
  if (job.source == PanelSource::kByColumns) {
    tile.b = part.data;
    tile.b_stride = part.column_stride;
  } else if (job.source == PanelSource::kInPlace && tile.columns == tile.b_stride) {
    tile.b = part.data;
    tile.b_stride = part.row_stride;
  } else {
    job.kernels.pack(part, scratch);
    tile.b = scratch;
  }
}

// Lacks B and its columns. Every member is given, as clearing the rest is slow.
Tile TileFor(const GemmJob& job, const float* const* a_rows, const GemmOutput& c,
             const DepthBlock& block) {
  // The residual goes in first, as it may lie where the partial sums are about to.
  const bool is_first = block.first == 0;
  const bool is_last = block.first + block.size == job.b.rows;
  return {
      .a_rows = a_rows,
      .run_offsets = block.run_offsets,
      .runs = block.runs,
      .run_length = std::min(block.size, job.a.run_length),
      .a_step = job.a_step,
      .b = nullptr,
      .b_stride = 0,
      .b_is_far = job.b.rows * job.b.columns > kNearElements,
      .prefetch = nullptr,
      .prefetch_step = 0,
      .c = c.data,
      .c_stride = c.row_stride,
      .columns = 0,
      .accumulate = c.accumulate || !is_first,
      .epilogue = {is_first ? c.epilogue.bias : nullptr, is_first ? c.epilogue.residual : nullptr,
                   is_last ? c.epilogue.activation : Activation()}};
}

void MultiplyBlock(const GemmJob& job, const float* const* a_rows, int64_t count,
                   const GemmOutput& c, int64_t column, const DepthBlock& block) {
  Tile tile = TileFor(job, a_rows, c, block);
  tile.columns = std::min(job.kernels.panel_width, job.b.columns - column);
  alignas(kAlignment) float scratch[kScratchDepth * kWidestPanel];
  FindBlockOfB(job, column, block, scratch, tile);
  MultiplyRows(job, tile, count);
}

// Computes one panel of `c`, which starts at `column`, for `count` rows.
void MultiplyPanel(const GemmJob& job, const float* const* a_rows, int64_t count,
                   const GemmOutput& c, int64_t column) {
  int64_t most = kScratchDepth;
  if (job.source == PanelSource::kPacked) most = job.rows == 1 ? job.b.rows : kBlockDepth;
  if (job.source == PanelSource::kByColumns) most = kDotDepth;
  const int64_t length = job.a.run_length;
  const int64_t runs = std::ssize(job.a.run_offsets);
  if (length <= most) {
    const int64_t group = runs == 1 ? 1 : EvenPart(runs, most / length);
    for (int64_t run = 0; run < runs; run += group) {
      const int64_t taken = std::min(group, runs - run);
      MultiplyBlock(job, a_rows, count, c, column,
                    {run * length, taken * length, &job.a.run_offsets[run], taken});
    }
    return;
  }
  const int64_t part = EvenPart(length, most);
  for (int64_t run = 0; run < runs; ++run) {
    for (int64_t done = 0; done < length; done += part) {
      const int64_t offset = job.a.run_offsets[run] + done * job.a_step;
      MultiplyBlock(job, a_rows, count, c, column,
                    {run * length + done, std::min(part, length - done), &offset, 1});
    }
  }
}

struct GemmRange {
  int64_t At(int64_t i, bool backwards) const { return backwards ? begin + end - 1 - i : i; }

  int64_t begin;
  int64_t end;
};

// For one row in one run, and a packed B. A panel takes so little time that the way to it counts.
void MultiplyRowByPanels(const GemmJob& job, GemmRange panels, bool backwards) {
  const DepthBlock whole = {0, job.b.rows, job.a.run_offsets.data(), 1};
  const Epilogue& epilogue = job.c.epilogue;
  Tile tile = TileFor(job, &job.a.data, job.c, whole);
  for (int64_t i = panels.begin; i < panels.end; ++i) {
    const int64_t column = panels.At(i, backwards) * job.kernels.panel_width;
    tile.c = job.c.data + column;
    tile.columns = std::min(job.kernels.panel_width, job.b.columns - column);
    if (epilogue.bias != nullptr) tile.epilogue.bias = epilogue.bias + column;
    if (epilogue.residual != nullptr) tile.epilogue.residual = epilogue.residual + column;
    FindPackedBlock(job, column, whole, tile);
    job.kernels.multiply_row[VectorsFor(job.kernels, tile.columns) - 1](tile);
  }
}

// Computes at most kBlockRows rows of some panels.
void MultiplyRectangle(const GemmJob& job, GemmRange rows, GemmRange panels, bool backwards) {
  if (job.rows == 1 && job.source == PanelSource::kPacked && job.a.run_offsets.size() == 1) {
    return MultiplyRowByPanels(job, panels, backwards);
  }
  const float* a_rows[kBlockRows];
  FindRows(job.a, rows.begin, rows.end - rows.begin, a_rows);
  for (int64_t i = panels.begin; i < panels.end; ++i) {
    const int64_t column = panels.At(i, backwards) * job.kernels.panel_width;
    MultiplyPanel(job, a_rows, rows.end - rows.begin, job.c.From(rows.begin, column), column);
  }
}

GemmRange ShareOf(int64_t count, int64_t parts, int64_t index) {
  return {count * index / parts, count * (index + 1) / parts};
}

bool IsWorthSharing(const GemmJob& job, double cycles) {
  if (job.source != PanelSource::kPacked || job.rows > kTileRows) {
    return cycles >= ThreadPool::kLeastSharedCycles;
  }
  // A worker keeps its part of a packed B in its own cache, so for a few rows little travels,
  // and only the hand-over counts.
  const double worth = 2 * cycles / ThreadPool::kLeastSharedCycles;
  return worth >= kMostCoreDistance || (worth >= 1 && worth >= CoreDistance());
}

// How many tasks are worth making of a job: a multiple of the threads, or fewer than those.
int64_t TasksWanted(const GemmJob& job, int threads) {
  constexpr double kMostPerThread = 16;  // So that the last task ends soon after the others.
  // Two vectors are multiplied in a cycle, but under four rows wait for B instead.
  const double cycles = static_cast<double>(std::max<int64_t>(job.rows, 4)) * job.b.rows *
                        VectorsFor(job.kernels, job.b.columns) / 2;
  if (threads == 1 || !IsWorthSharing(job, cycles)) return 1;
  const auto tasks = static_cast<int64_t>(
      std::clamp(2 * cycles / ThreadPool::kLeastSharedCycles, 2.0, kMostPerThread * threads));
  return tasks > threads ? tasks - tasks % threads : tasks;
}

void RunJob(const GemmJob& job, bool backwards, ThreadPool* pool) {
  const int64_t panels = DivideUp(job.b.columns, job.kernels.panel_width);
  const int threads = pool == nullptr ? 1 : pool->size();
  const int64_t wanted = TasksWanted(job, threads);
  if (wanted == 1 && job.rows <= kBlockRows) {
    return MultiplyRectangle(job, {0, job.rows}, {0, panels}, backwards);
  }

  // Threads divide the larger operand between them, and each reads all of the other.
  const bool is_cached = job.b.rows * job.b.columns <= kCachedElements;
  const bool by_rows = job.rows >= (is_cached ? 4 * kTileRows * threads : job.b.columns);
  const int64_t tiles = DivideUp(job.rows, kTileRows);
  int64_t row_parts = DivideUp(job.rows, kBlockRows);
  if (by_rows && wanted > 1) {
    row_parts = DivideUp(is_cached ? std::max(row_parts, wanted) : row_parts, threads) * threads;
  }
  row_parts = std::min(tiles, std::max(row_parts, DivideUp(wanted, 2 * panels)));
  if (job.source == PanelSource::kPacked) {
    // The first task to use a block of B needs tiles enough to fetch the next one meanwhile.
    constexpr int64_t kLeastTiles = 16;
    int64_t most = std::max(tiles / kLeastTiles, DivideUp(job.rows, kBlockRows));
    if (by_rows || panels % threads != 0) most = DivideUp(most, threads) * threads;
    row_parts = std::min(row_parts, most);
  }
  const int64_t column_parts = std::min(panels, DivideUp(wanted, row_parts));

  const int64_t tasks = row_parts * column_parts;
  const auto run_task = [&](int64_t index, int /*thread*/) {
    if (backwards) {
      // Mirrors the index within its thread's share.
      const int64_t owner = index * threads / tasks;
      index = DivideUp(tasks * owner, threads) + DivideUp(tasks * (owner + 1), threads) - 1 - index;
    }
    const GemmRange own =
        ShareOf(tiles, row_parts, by_rows ? index / column_parts : index % row_parts);
    MultiplyRectangle(
        job, {own.begin * kTileRows, std::min(job.rows, own.end * kTileRows)},
        ShareOf(panels, column_parts, by_rows ? index % column_parts : index / row_parts),
        backwards);
  };
  if (wanted > 1) return pool->ForEachTask(tasks, run_task);
  for (int64_t index = 0; index < tasks; ++index) run_task(index, 0);
}

// Where a size is zero, does what little there is to do, and returns true.
bool FinishIfEmpty(int64_t rows, int64_t depth, int64_t columns, const GemmOutput& c) {
  if (rows == 0 || columns == 0) return true;
  if (depth > 0) return false;
  // A product of depth one, of zeros.
  static constexpr float kZero = 0;
  Gemm({&kZero, rows, 1, 0, 0}, MatrixView{&kZero, 1, columns, 0, 0}, c, nullptr);
  return true;
}

// Whether dot products beat tiles on a narrow B, where those leave most of their lanes idle.
bool NarrowDotsPay(const TileKernels& kernels, const PatchMatrix& a, int64_t columns) {
  constexpr int64_t kCostOfSum = 8;  // Across a vector, in multiplications.
  const int64_t runs = std::ssize(a.run_offsets);
  return columns * (runs * VectorsFor(kernels, a.run_length) + kCostOfSum) < runs * a.run_length;
}

PatchMatrix AsPatches(const MatrixView& a) {
  return {a.data, {1, 1, 1, a.rows}, {0, 0, 0, a.row_stride}, {&kAtRowStart, 1}, a.columns};
}

void MultiplyPacked(const PatchMatrix& a, int64_t a_step, const PackedRows& part,
                    const GemmOutput& c, ThreadPool* pool) {
  const auto& [b, first, depth] = part;
  const int64_t rows = a.grid[0] * a.grid[1] * a.grid[2] * a.grid[3];
  if (FinishIfEmpty(rows, depth, b.columns(), c)) return;
  if (a_step == 1 && b.by_columns() != nullptr && NarrowDotsPay(b.kernels(), a, b.columns())) {
    const MatrixView columns = {b.by_columns() + first, depth, b.columns(), 1, b.rows()};
    return RunJob({b.kernels(), a, 1, rows, columns, PanelSource::kByColumns, c}, false, pool);
  }
  const bool backwards =
      rows <= kTileRows && depth * b.columns() > kNearestElements && b.NextSweepIsBackwards();
  const MatrixView panels = {b.data(), depth, b.columns()};
  RunJob({b.kernels(), a, a_step, rows, panels, PanelSource::kPacked, c, b.rows(), first},
         backwards, pool);
}

}  // namespace

int64_t PackedBytes(int64_t rows, int64_t columns) {
  const int64_t by_columns = columns <= BestTileKernels().lanes / 2 ? columns : 0;
  return rows * (PaddedColumns(columns) + by_columns) * static_cast<int64_t>(sizeof(float));
}

int64_t GemmScratchBytes(int64_t rows, int64_t depth, int64_t columns) {
  return rows > kBlockRows && columns > 1 ? PackedBytes(depth, columns) : 0;
}

PackedMatrix::PackedMatrix(const MatrixView& b, ThreadPool* pool) {
  Pack(b, Tensor(DType::kFloat, {b.rows, PaddedColumns(b.columns)}), pool);
}

std::vector<PackedMatrix> PackedMatrix::PackEach(const Tensor& stack, ThreadPool& pool) {
  const int64_t rows = stack.dim(1);
  const int64_t columns = stack.dim(2);
  const Tensor storage(DType::kFloat, {stack.dim(0), rows, PaddedColumns(columns)});
  std::vector<PackedMatrix> matrices(stack.dim(0));
  pool.ParallelFor(stack.dim(0), rows * columns / 4.0, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      matrices[i].Pack(MatrixView::Dense(stack.data<float>() + i * rows * columns, rows, columns),
                       storage.Row(i), nullptr);
    }
  });
  return matrices;
}

void PackedMatrix::Pack(const MatrixView& b, Tensor storage, ThreadPool* pool) {
  panels_ = std::move(storage);
  rows_ = b.rows;
  columns_ = b.columns;
  kernels_ = &BestTileKernels();
  if (panels_.size() == 0) return;
  if (columns_ <= kernels_->lanes / 2) {
    by_columns_ = Tensor(DType::kFloat, {columns_, rows_});
    for (int64_t j = 0; j < columns_; ++j) {
      for (int64_t k = 0; k < rows_; ++k) {
        by_columns_.data<float>()[j * rows_ + k] = b.data[k * b.row_stride + j * b.column_stride];
      }
    }
  }
  // A band of rows at a time, so that each page of B is visited once.
  constexpr int64_t kBand = 32;
  const int64_t width = kernels_->panel_width;
  const auto pack_bands = [&](int64_t begin, int64_t end) {
    for (int64_t row = begin * kBand; row < std::min(rows_, end * kBand); row += kBand) {
      for (int64_t column = 0; column < columns_; column += width) {
        const MatrixView part =
            b.Block(row, column, std::min(kBand, rows_ - row), std::min(width, columns_ - column));
        const int64_t stride = VectorsFor(*kernels_, part.columns) * kernels_->lanes;
        kernels_->pack(part, panels_.data<float>() + column * rows_ + row * stride);
      }
    }
  };
  if (pool == nullptr) return pack_bands(0, DivideUp(rows_, kBand));
  pool->ParallelFor(DivideUp(rows_, kBand), kBand * columns_ / 4.0, pack_bands);
}

Tensor PackedMatrix::Unpacked() const {
  Tensor matrix(DType::kFloat, {rows_, columns_});
  for (int64_t column = 0; column < columns_; column += kernels_->panel_width) {
    const int64_t width = std::min(kernels_->panel_width, columns_ - column);
    const int64_t stride = VectorsFor(*kernels_, width) * kernels_->lanes;
    for (int64_t row = 0; row < rows_; ++row) {
      std::copy_n(data() + column * rows_ + row * stride, width,
                  matrix.data<float>() + row * columns_ + column);
    }
  }
  return matrix;
}

bool PackedMatrix::NextSweepIsBackwards() const {
  // A lost update costs less than a locked one.
  const std::atomic_ref<bool> shared(is_backwards_);
  const bool is_backwards = shared.load(std::memory_order_relaxed);
  shared.store(!is_backwards, std::memory_order_relaxed);
  return is_backwards;
}

void Gemm(const MatrixView& a, const PackedMatrix& b, const GemmOutput& c, ThreadPool* pool) {
  Gemm(a, PackedRows{b, 0, b.rows()}, c, pool);
}

void Gemm(const MatrixView& a, const PackedRows& b, const GemmOutput& c, ThreadPool* pool) {
  MultiplyPacked(AsPatches(a), a.column_stride, b, c, pool);
}

void Gemm(const PatchMatrix& a, const PackedMatrix& b, const GemmOutput& c, ThreadPool* pool) {
  MultiplyPacked(a, 1, {b, 0, b.rows()}, c, pool);
}

void Gemm(const MatrixView& a, const MatrixView& b, const GemmOutput& c, ThreadPool* pool) {
  if (FinishIfEmpty(a.rows, b.rows, b.columns, c)) return;
  if (b.columns == 1 && a.row_stride == 1 && a.rows > 1 && c.row_stride == 1 &&
      c.epilogue.bias == nullptr) {
    // One column of results is also one row, for which A is read in the order that it lies in.
    return Gemm(b.Transposed(), a.Transposed(), {c.data, a.rows, c.accumulate, c.epilogue}, pool);
  }
  const TileKernels& kernels = BestTileKernels();
  const PatchMatrix patches = AsPatches(a);
  PanelSource source = PanelSource::kPackedOnUse;
  // Transposing a part of B costs as much as the sums across vectors do for depth / 16 rows.
  if (a.column_stride == 1 && b.row_stride == 1 &&
      (a.rows <= std::min<int64_t>(4 * kTileRows, b.rows / 16) ||
       NarrowDotsPay(kernels, patches, b.columns))) {
    source = PanelSource::kByColumns;
  } else if (a.rows > kBlockRows) {
    return Gemm(a, PackedMatrix(b, pool), c, pool);
  } else if (b.column_stride == 1 &&
             (a.rows <= 2 * kTileRows || b.row_stride <= 2 * kWidestPanel)) {
    // A copy pays only where several tiles would each read rows of B that lie far apart.
    source = PanelSource::kInPlace;
  }
  RunJob({kernels, patches, a.column_stride, a.rows, b, source, c}, /*backwards=*/false, pool);
}

}  // namespace thaw::impl
