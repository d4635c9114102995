#include "kernels/cuda/array/copy_args.h"
#include "kernels/cuda/array/family.h"
#include "kernels/cuda/launch/device_code.h"

namespace thaw::impl::gpu {
namespace {

template <typename T>
struct FillUnit {
  THAW_DEVICE void operator()(int64_t i) const {
    static_cast<T*>(args.output)[i] = args.value.template Repeated<T>();
  }
  FillArgs args;
};

void FillRoutine(const FillArgs& args, Queue& queue) {
  ForWidth(args.unit, queue, [&]<typename T>() { queue.ForEach(args.count, FillUnit<T>{args}); });
}

struct CopyOffsets {
  int64_t from = 0;
  int64_t to = 0;
};

THAW_DEVICE CopyOffsets OffsetsAt(const StridedCopyArgs& args, int64_t position) {
  CopyOffsets offsets;
#pragma unroll 1
  for (int i = args.rank - 1; i >= 0; --i) {
    const CopiedAxis& axis = args.axes[i];
    const int64_t at = i == 0 ? position : axis.size.Peel(position);
    offsets.from += at * axis.from_stride;
    offsets.to += at * axis.to_stride;
  }
  return offsets;
}

template <typename T>
struct CopyUnit {
  THAW_DEVICE void operator()(int64_t i) const {
    const CopyOffsets offsets = OffsetsAt(args, i);
    static_cast<T*>(args.to)[offsets.to] = static_cast<const T*>(args.from)[offsets.from];
  }
  StridedCopyArgs args;
};

void StridedCopyRoutine(const StridedCopyArgs& args, Queue& queue) {
  ForWidth(args.unit, queue, [&]<typename T>() { queue.ForEach(args.count, CopyUnit<T>{args}); });
}

// A tile's rows are one unit longer than they need be, to spread a column over the banks.
constexpr int TilePitch(const TransposeArgs& args) { return (1 << args.width_bits) + 1; }

template <typename T>
struct TransposeTile {
  THAW_DEVICE void operator()(const Block& block) const {
    int64_t plane = block.index();
    const int64_t left = args.tiles_across.Peel(plane) << args.width_bits;
    const int64_t top = args.tiles_down.Peel(plane) << args.height_bits;
    const CopyOffsets start = OffsetsAt(args.planes, plane);
    const T* __restrict from =
        static_cast<const T*>(args.planes.from) + start.from + left * args.from_column_stride + top;
    T* __restrict to = static_cast<T*>(args.planes.to) + start.to + top * args.to_row_stride + left;
    const int64_t rows = args.rows - top;
    const int64_t columns = args.columns - left;

    T* tile = SharedMemory<T>(block);
    const int pitch = TilePitch(args);
    const int size = 1 << (args.height_bits + args.width_bits);
#pragma unroll 4
    for (int i = block.thread(); i < size; i += block.threads()) {
      const int row = i & ((1 << args.height_bits) - 1);
      const int column = i >> args.height_bits;
      if (row < rows && column < columns) {
        tile[row * pitch + column] = from[column * args.from_column_stride + row];
      }
    }
    block.Sync();
#pragma unroll 1
    for (int i = block.thread(); i < size; i += block.threads()) {
      const int row = i >> args.width_bits;
      const int column = i & ((1 << args.width_bits) - 1);
      if (row < rows && column < columns) {
        to[row * args.to_row_stride + column] = tile[row * pitch + column];
      }
    }
  }
  TransposeArgs args;
};

void TransposeRoutine(const TransposeArgs& args, Queue& queue) {
  ForWidth(args.planes.unit, queue, [&]<typename T>() {
    const Grid grid{
        .blocks = args.planes.count * args.tiles_down.value() * args.tiles_across.value(),
        .shared_bytes = sizeof(T) * TilePitch(args) << args.height_bits};
    queue.ForBlocks(grid, TransposeTile<T>{args});
  });
}

template <typename T>
struct CopyColumnUnit {
  THAW_DEVICE void operator()(int64_t row) const {
    const int64_t column = args.width.Peel(row);
    int piece = 0;
    for (int end = args.count; end - piece > 1;) {
      const int middle = (piece + end) / 2;
      if (args.starts[middle] <= column) {
        piece = middle;
      } else {
        end = middle;
      }
    }
    const int64_t start = args.starts[piece];
    T* part = static_cast<T*>(args.pieces[piece]) + row * (args.starts[piece + 1] - start) +
              (column - start);
    T* whole = static_cast<T*>(args.whole) + row * args.stride + column;
    *(args.joins ? whole : part) = *(args.joins ? part : whole);
  }
  ColumnsArgs args;
};

void ColumnsRoutine(const ColumnsArgs& args, Queue& queue) {
  ForWidth(args.unit, queue, [&]<typename T>() {
    queue.ForEach(args.rows * args.width.value(), CopyColumnUnit<T>{args});
  });
}

}  // namespace

void AddCopyRoutines(RoutineTable& table) {
  table.Add(FillRoutine);
  table.Add(StridedCopyRoutine);
  table.Add(TransposeRoutine);
  table.Add(ColumnsRoutine);
}

}  // namespace thaw::impl::gpu
