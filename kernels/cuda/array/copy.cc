#include "kernels/cuda/array/copy.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <cstring>

#include "absl/container/inlined_vector.h"
#include "kernels/array/transpose.h"
#include "kernels/cuda/array/array_gpu.h"
#include "kernels/cuda/array/copy_args.h"

namespace thaw::impl::gpu {
namespace {

// A smaller matrix would leave most threads of a block idle, and stays in cache anyway.
constexpr int64_t kLeastTiledUnits = 1024;
// A unit this wide uses half of the 32 bytes that any read fetches.
constexpr int kWidestTiledUnit = 8;

struct CopyLoop {
  int64_t size;
  int64_t from;
  int64_t to;
};
using CopyLoops = absl::InlinedVector<CopyLoop, kMostWalkedAxes>;

// The loops of a copy of single bytes, in the target's order, with neighbours merged.
CopyLoops ByteLoops(const StridedView& source, const StridedView& target, int64_t element_bytes) {
  CopyLoops all;
  for (int i = 0; i < source.shape.rank(); ++i) {
    if (source.shape[i] == 1) continue;
    all.push_back(
        {source.shape[i], source.strides[i] * element_bytes, target.strides[i] * element_bytes});
  }
  std::sort(all.begin(), all.end(),
            [](const CopyLoop& a, const CopyLoop& b) { return std::abs(a.to) > std::abs(b.to); });
  all.push_back({element_bytes, 1, 1});
  CopyLoops merged;
  for (CopyLoop loop : all) {
    if (!merged.empty() && merged.back().from == loop.size * loop.from &&
        merged.back().to == loop.size * loop.to) {
      loop.size *= merged.back().size;
      merged.pop_back();
    }
    merged.push_back(loop);
  }
  return merged;
}

// Restates ByteLoops in the widest unit, and returns that.
int WidenLoops(CopyLoops& loops, const void* from, const void* to) {
  const int64_t run = loops.back().size;
  loops.pop_back();
  UnitFinder finder;
  finder.FitAddress(from).FitAddress(to).Fit(run);
  for (const CopyLoop& loop : loops) finder.Fit(loop.from).Fit(loop.to);
  const int unit = finder.bytes();
  for (CopyLoop& loop : loops) loop = {loop.size, loop.from / unit, loop.to / unit};
  if (run > unit) loops.push_back({run / unit, 1, 1});
  return unit;
}

StridedCopyArgs WalkOf(const CopyLoops& loops, const char* from, char* to, int unit) {
  StridedCopyArgs args{.from = from, .to = to, .count = 1, .unit = unit};
  for (const CopyLoop& loop : loops) {
    args.axes[args.rank++] = {Divisor(loop.size), loop.from, loop.to};
    args.count *= loop.size;
  }
  return args;
}

// Tiles are square where the matrix allows, and otherwise as much longer as they are narrower.
TransposeArgs TilesOf(const StridedCopyArgs& planes, const CopyLoop& rows,
                      const CopyLoop& columns) {
  const int tile_bits = planes.unit <= 4 ? 12 : 10;  // At most 24 KiB of shared memory.
  const auto bits = [](int64_t size, int most) {
    return std::min<int>(std::bit_width(static_cast<uint64_t>(size - 1)), most);
  };
  const int width_bits = bits(columns.size, tile_bits - bits(rows.size, tile_bits / 2));
  const int height_bits = bits(rows.size, tile_bits - width_bits);
  return {.planes = planes,
          .rows = rows.size,
          .columns = columns.size,
          .from_column_stride = columns.from,
          .to_row_stride = rows.to,
          .height_bits = height_bits,
          .width_bits = width_bits,
          .tiles_down = Divisor(((rows.size - 1) >> height_bits) + 1),
          .tiles_across = Divisor(((columns.size - 1) >> width_bits) + 1)};
}

void LaunchLoops(Gpu& gpu, CopyLoops loops, const char* from, char* to, int unit) {
  if (std::ssize(loops) > kMostWalkedAxes) {
    const auto* shortest = std::ranges::min_element(loops, {}, &CopyLoop::size);
    const CopyLoop outer = *shortest;
    loops.erase(shortest);
    for (int64_t i = 0; i < outer.size; ++i) {
      LaunchLoops(gpu, loops, from + i * outer.from * unit, to + i * outer.to * unit, unit);
    }
    return;
  }
  const auto* dense = std::ranges::find(loops, 1, &CopyLoop::from);
  if (dense == loops.end() || unit > kWidestTiledUnit || loops.back().to != 1 ||
      std::abs(loops.back().from) <= 1 || dense->size * loops.back().size < kLeastTiledUnits) {
    return gpu.Launch(WalkOf(loops, from, to, unit));
  }
  const CopyLoop rows = *dense;
  const CopyLoop columns = loops.back();
  loops.erase(dense);
  loops.pop_back();
  gpu.Launch(TilesOf(WalkOf(loops, from, to, unit), rows, columns));
}

void CopyColumns(Gpu& gpu, const Tensor& whole, int64_t rows, std::span<const Tensor> pieces,
                 bool joins) {
  if (whole.size() == 0) return;
  const int64_t stride = static_cast<int64_t>(whole.bytes()) / rows;
  auto* next = const_cast<char*>(gpu.In<char>(whole));
  while (!pieces.empty()) {
    ColumnsArgs args{.whole = next, .rows = rows, .joins = joins};
    UnitFinder finder;
    finder.FitAddress(next).Fit(rows > 1 ? stride : 0);
    for (; !pieces.empty() && args.count < ColumnsArgs::kMostPieces; pieces = pieces.subspan(1)) {
      if (pieces[0].size() == 0) continue;
      const int64_t width = static_cast<int64_t>(pieces[0].bytes()) / rows;
      args.pieces[args.count] = const_cast<void*>(gpu.In(pieces[0]));
      args.starts[args.count + 1] = args.starts[args.count] + width;
      finder.FitAddress(args.pieces[args.count++]).Fit(width);
      next += width;
    }
    args.unit = finder.bytes();
    args.stride = stride / args.unit;
    for (int i = 1; i <= args.count; ++i) args.starts[i] /= args.unit;
    args.width = Divisor(args.starts[args.count]);
    gpu.Launch(args);
  }
}

}  // namespace

ElementArg ElementArgOf(Gpu& gpu, const Tensor& value) {
  ElementArg element{.width = static_cast<int>(SizeOf(value.dtype()))};
  if (value.device() == nullptr) {
    std::memcpy(element.words, value.data<void>(), element.width);
  } else {
    element.on_device = gpu.In(value);
  }
  return element;
}

void Fill(Gpu& gpu, Tensor& tensor, const Tensor& value) {
  const auto bytes = static_cast<int64_t>(tensor.bytes());
  const int unit = UnitFinder().FitAddress(gpu.Out(tensor)).Fit(bytes).bytes();
  gpu.Launch(FillArgs{ElementArgOf(gpu, value), gpu.Out(tensor), bytes / unit, unit});
}

void CopyView(Gpu& gpu, const Tensor& from, const StridedView& source, Tensor& to,
              const StridedView& target) {
  if (source.shape.num_elements() == 0) return;
  if (from.size() == 1 && target.is_contiguous()) {
    Tensor part = to.View(target.offset, target.shape);
    return Fill(gpu, part, from);
  }
  const auto element_bytes = static_cast<int64_t>(SizeOf(to.dtype()));
  const char* first_read = gpu.In<char>(from) + source.offset * element_bytes;
  char* first_written = gpu.Out<char>(to) + target.offset * element_bytes;
  CopyLoops loops = ByteLoops(source, target, element_bytes);
  const int unit = WidenLoops(loops, first_read, first_written);
  LaunchLoops(gpu, std::move(loops), first_read, first_written, unit);
}

Tensor Transposed(Gpu& gpu, const Tensor& tensor, const Shape& perm) {
  return impl::Transposed(tensor, perm, gpu.pool());
}

void JoinColumns(Gpu& gpu, std::span<const Tensor> pieces, int64_t rows, Tensor& whole) {
  CopyColumns(gpu, whole, rows, pieces, /*joins=*/true);
}

void ArrayGpu::CopyView(const Tensor& from, const StridedView& source, Tensor& to,
                        const StridedView& target) {
  gpu::CopyView(*this, from, source, to, target);
}

void ArrayGpu::JoinColumns(std::span<const Tensor> pieces, int64_t rows, Tensor& whole) {
  gpu::JoinColumns(*this, pieces, rows, whole);
}

void ArrayGpu::CutColumns(const Tensor& whole, int64_t rows, std::span<const Tensor> pieces) {
  CopyColumns(*this, whole, rows, pieces, /*joins=*/false);
}

}  // namespace thaw::impl::gpu
