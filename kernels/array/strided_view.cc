#include "kernels/array/strided_view.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>

#include "absl/container/inlined_vector.h"
#include "kernels/array/device_loops.h"
#include "kernels/array/run_copier.h"

namespace thaw::impl {
namespace {

// A tile is one thread's unit of work, and fits in the first-level cache.
constexpr int64_t kTileBytes = 16384;
constexpr int64_t kCacheLineBytes = 64;
// A transposing tile touches this many rows of each tensor. More would evict each other where the
// rows are a power of two apart.
constexpr int64_t kTransposeTileSide = 32;

// One loop of a copy, with its steps in bytes.
struct CopyAxis {
  int64_t size = 1;
  int64_t from = 0;
  int64_t to = 0;
};

// A copy as a stack of planes, each a matrix of runs of adjacent elements.
struct CopyPlan {
  absl::InlinedVector<CopyAxis, 6> outer;
  CopyAxis rows;
  CopyAxis columns;
  int64_t run = 1;  // In elements.
  bool is_transpose = false;
};

CopyPlan PlanCopy(const StridedView& source, const StridedView& target, int64_t element_bytes) {
  CopyPlan plan;
  auto& axes = plan.outer;
  for (int i = 0; i < source.shape.rank(); ++i) {
    CopyAxis axis{source.shape[i], source.strides[i] * element_bytes,
                  target.strides[i] * element_bytes};
    if (axis.size == 1) continue;
    if (!axes.empty() && axes.back().from == axis.size * axis.from &&
        axes.back().to == axis.size * axis.to) {
      axis.size *= axes.back().size;
      axes.pop_back();
    }
    axes.push_back(axis);
  }
  const auto take_last = [&] {
    if (axes.empty()) return CopyAxis();
    const CopyAxis last = axes.back();
    axes.pop_back();
    return last;
  };
  if (!axes.empty() && axes.back().from == element_bytes && axes.back().to == element_bytes) {
    plan.run = take_last().size;
  }
  plan.columns = take_last();
  // Short runs that are read far apart waste their cache lines, unless the rows use the rest.
  const int64_t run_bytes = plan.run * element_bytes;
  if (run_bytes < kCacheLineBytes && std::abs(plan.columns.from) > run_bytes) {
    auto* dense = std::find_if(axes.begin(), axes.end(),
                               [&](const CopyAxis& axis) { return axis.from == run_bytes; });
    plan.is_transpose = dense != axes.end();
    if (plan.is_transpose) std::rotate(dense, dense + 1, axes.end());
  }
  plan.rows = take_last();
  return plan;
}

template <typename Copy>
void CopyRuns(const Copy copy, const char* from, char* to, CopyAxis rows, CopyAxis columns) {
  if (columns.size < 4 && rows.size > columns.size) std::swap(rows, columns);
  for (int64_t i = 0; i < rows.size; ++i, from += rows.from, to += rows.to) {
    for (int64_t j = 0; j < columns.size; ++j) copy(from + j * columns.from, to + j * columns.to);
  }
}

void TransposeFourByFour(const char* from, int64_t from_step, char* to, int64_t to_step) {
  using Words = uint32_t __attribute__((vector_size(16)));
  const auto load = [&](int i) {
    Words words;
    std::memcpy(&words, from + i * from_step, sizeof(words));
    return words;
  };
  const auto store = [&](int i, Words words) {
    std::memcpy(to + i * to_step, &words, sizeof(words));
  };
  const auto low = [](Words a, Words b) { return __builtin_shufflevector(a, b, 0, 4, 1, 5); };
  const auto high = [](Words a, Words b) { return __builtin_shufflevector(a, b, 2, 6, 3, 7); };
  const Words a = load(0);
  const Words b = load(1);
  const Words c = load(2);
  const Words d = load(3);
  store(0, low(low(a, c), low(b, d)));
  store(1, high(low(a, c), low(b, d)));
  store(2, low(high(a, c), high(b, d)));
  store(3, high(high(a, c), high(b, d)));
}

void TransposeWords(const char* from, char* to, CopyAxis rows, CopyAxis columns) {
  const int64_t even_rows = rows.size & ~3;
  const int64_t even_columns = columns.size & ~3;
  for (int64_t i = 0; i < even_rows; i += 4) {
    for (int64_t j = 0; j < even_columns; j += 4) {
      TransposeFourByFour(from + i * rows.from + j * columns.from, columns.from,
                          to + i * rows.to + j * columns.to, rows.to);
    }
  }
  const FixedRunCopier<4> copy;
  CopyRuns(copy, from + even_columns * columns.from, to + even_columns * columns.to,
           {even_rows, rows.from, rows.to}, {columns.size & 3, columns.from, columns.to});
  CopyRuns(copy, from + even_rows * rows.from, to + even_rows * rows.to,
           {rows.size & 3, rows.from, rows.to}, columns);
}

// Each row is one value, repeated. Constant steps let the compiler use vectors.
template <size_t kBytes>
void RepeatAlongRows(const char* from, char* to, CopyAxis rows, int64_t count) {
  for (int64_t i = 0; i < rows.size; ++i, from += rows.from, to += rows.to) {
    std::array<char, kBytes> value;
    std::memcpy(value.data(), from, kBytes);
    for (int64_t j = 0; j < count; ++j) std::memcpy(to + j * kBytes, value.data(), kBytes);
  }
}

void CopyTile(DType dtype, int64_t run, const char* from, char* to, CopyAxis rows,
              CopyAxis columns) {
  WithRunCopier(dtype, run, [&]<typename Copy>(Copy copy) {
    if constexpr (requires { Copy::kRunBytes; }) {
      if (columns.to == Copy::kRunBytes) {
        if (columns.from == 0) {
          return RepeatAlongRows<Copy::kRunBytes>(from, to, rows, columns.size);
        }
        if (Copy::kRunBytes == 4 && rows.from == 4) return TransposeWords(from, to, rows, columns);
      }
    }
    CopyRuns(copy, from, to, rows, columns);
  });
}

// Moves to the `index`th piece of `axis`, and returns that piece.
CopyAxis EnterPiece(CopyAxis axis, int64_t piece_size, int64_t index, const char*& from,
                    char*& to) {
  const int64_t first = index * piece_size;
  from += first * axis.from;
  to += first * axis.to;
  axis.size = std::min(piece_size, axis.size - first);
  return axis;
}

void CopyInTiles(const CopyPlan& plan, DType dtype, const char* from, char* to, ThreadPool& pool) {
  const int64_t run_bytes = plan.run * SizeOf(dtype);
  const int64_t runs = std::max<int64_t>(kTileBytes / run_bytes, 1);
  if (plan.outer.empty() && plan.rows.size * plan.columns.size <= runs) {
    return CopyTile(dtype, plan.run, from, to, plan.rows, plan.columns);
  }
  const int64_t least_rows = plan.is_transpose ? std::min(plan.rows.size, kTransposeTileSide) : 1;
  const int64_t most_columns = least_rows == kTransposeTileSide ? least_rows : runs / least_rows;
  const int64_t width = std::min(plan.columns.size, most_columns);
  const int64_t height = std::min(plan.rows.size, runs / width);
  const int64_t across = (plan.columns.size + width - 1) / width;
  const int64_t down = (plan.rows.size + height - 1) / height;
  int64_t tiles = across * down;
  for (const CopyAxis& axis : plan.outer) tiles *= axis.size;

  const double cost = width * height * (0.5 + run_bytes * kCyclesPerMovedByte);
  pool.ParallelFor(tiles, cost, [&](int64_t first, int64_t last) {
    for (int64_t tile = first; tile < last; ++tile) {
      const char* source = from;
      char* target = to;
      const CopyAxis columns = EnterPiece(plan.columns, width, tile % across, source, target);
      const CopyAxis rows = EnterPiece(plan.rows, height, tile / across % down, source, target);
      int64_t plane = tile / across / down;
      for (size_t i = plan.outer.size(); i-- > 0;) {
        EnterPiece(plan.outer[i], 1, plane % plan.outer[i].size, source, target);
        plane /= plan.outer[i].size;
      }
      CopyTile(dtype, plan.run, source, target, rows, columns);
    }
  });
}

}  // namespace

StatusOr<StridedView> StridedView::Broadcast(const Shape& from, const Shape& to) {
  const int added = to.rank() - from.rank();
  THAW_REQUIRE(added >= 0, "cannot broadcast shape ", from, " to ", to, ", which has fewer axes");
  StridedView view{to, Shape::Filled(to.rank(), 0)};
  const Shape strides = from.Strides();
  for (int axis = 0; axis < from.rank(); ++axis) {
    if (from[axis] == 1) continue;
    THAW_REQUIRE(from[axis] == to[added + axis], "cannot broadcast shape ", from, " to ", to);
    view.strides[added + axis] = strides[axis];
  }
  return view;
}

bool StridedView::is_contiguous() const {
  int64_t expected = 1;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    if (shape[axis] != 1 && strides[axis] != expected) return false;
    expected *= shape[axis];
  }
  return true;
}

void CopyView(const Tensor& from, const StridedView& source, Tensor& to, const StridedView& target,
              ThreadPool& pool) {
  if (source.shape.num_elements() == 0) return;
  if (DeviceLoops* device = DeviceLoops::For(to)) return device->CopyView(from, source, to, target);
  const int64_t element_bytes = SizeOf(to.dtype());
  CopyInTiles(PlanCopy(source, target, element_bytes), to.dtype(),
              from.data<char>() + source.offset * element_bytes,
              to.data<char>() + target.offset * element_bytes, pool);
}

Tensor ReadView(const Tensor& from, const StridedView& view, ThreadPool& pool) {
  if (view.is_contiguous() && view.shape.num_elements() > 0) {
    return from.View(view.offset, view.shape);
  }
  Tensor result(from.dtype(), view.shape, AllocatorBeside(from));
  CopyView(from, view, result, StridedView::Whole(view.shape), pool);
  return result;
}

void FillView(Tensor& to, const StridedView& view, const Tensor& value, ThreadPool& pool) {
  CopyView(value, {view.shape, Shape::Filled(view.shape.rank(), 0)}, to, view, pool);
}

Tensor FilledTensor(Shape shape, const Tensor& value, ThreadPool& pool) {
  Tensor result(value.dtype(), std::move(shape), AllocatorBeside(value));
  if (result.size() == 0) return result;
  if (result.device() != nullptr) {
    FillView(result, StridedView::Whole({result.size()}), value, pool);
    return result;
  }
  const CopyAxis all{result.size(), 0, static_cast<int64_t>(SizeOf(value.dtype()))};
  CopyInTiles({.columns = all}, value.dtype(), value.data<char>(), result.data<char>(), pool);
  return result;
}

void CopyRowBlock(const Tensor& from, RowLayout source, Tensor& to, RowLayout target, int64_t rows,
                  int64_t width, ThreadPool& pool) {
  if (rows == 0 || width == 0) return;
  if (rows == 1) return CopyElements(from, source.offset, to, target.offset, width);
  const int64_t element_bytes = SizeOf(to.dtype());
  const CopyAxis all{rows, source.stride * element_bytes, target.stride * element_bytes};
  CopyInTiles({.columns = all, .run = width}, to.dtype(),
              from.data<char>() + source.offset * element_bytes,
              to.data<char>() + target.offset * element_bytes, pool);
}

}  // namespace thaw::impl
