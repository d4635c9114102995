// Padding, rolling, reversing sequences, one-hot vectors and bands.
#include <algorithm>

#include "absl/container/inlined_vector.h"
#include "kernels/cuda/array/array_gpu.h"
#include "kernels/cuda/array/copy.h"
#include "kernels/cuda/array/pattern_args.h"
#include "kernels/cuda/array/row_list.h"

namespace thaw::impl::gpu {
namespace {

struct ExtendedAxis {
  bool is_unchanged() const { return extended == size && before == 0; }

  int64_t extended;
  int64_t size;
  int64_t before;
};
using ExtendedAxes = absl::InlinedVector<ExtendedAxis, kMostWalkedAxes>;

// The last of them counts the bytes that move together. Without a mirror, an unchanged axis is
// only a scale for the one before it.
ExtendedAxes MergeExtendedAxes(const Tensor& input, const Shape& before, const Shape& extended,
                               bool mirrors) {
  ExtendedAxes axes;
  const auto add = [&](ExtendedAxis axis) {
    if (axes.empty() || !axis.is_unchanged() || (mirrors && !axes.back().is_unchanged())) {
      return axes.push_back(axis);
    }
    ExtendedAxis& last = axes.back();
    last = {last.extended * axis.size, last.size * axis.size, last.before * axis.size};
  };
  for (int i = 0; i < input.rank(); ++i) add({extended[i], input.dim(i), before[i]});
  const auto bytes = static_cast<int64_t>(SizeOf(input.dtype()));
  add({bytes, bytes, 0});
  return axes;
}

int WidthOf(const Tensor& tensor) { return static_cast<int>(SizeOf(tensor.dtype())); }

}  // namespace

void ArrayGpu::Extend(const Tensor& input, const Shape& before, const Beyond& beyond,
                      Tensor& output) {
  if (output.size() == 0) return;
  const bool mirrors = beyond.kind == Beyond::Kind::kMirror;
  ExtendedAxes axes = MergeExtendedAxes(input, before, output.shape(), mirrors);
  if (std::ssize(axes) > kMostWalkedAxes) {
    // Extends the first axis that changes, and then the others.
    int axis = 0;
    while (ExtendedAxis{output.dim(axis), input.dim(axis), before[axis]}.is_unchanged()) ++axis;
    Shape shape = input.shape();
    shape[axis] = output.dim(axis);
    Shape first = Shape::Filled(input.rank(), 0);
    Shape others = before;
    std::swap(first[axis], others[axis]);
    Tensor partial = Allocate(input.dtype(), shape);
    Extend(input, first, beyond, partial);
    return Extend(partial, others, beyond, output);
  }

  ExtendedAxis& bytes = axes.back();
  UnitFinder finder;
  finder.FitAddress(In(input)).FitAddress(Out(output));
  const int unit = finder.Fit(bytes.extended).Fit(bytes.size).Fit(bytes.before).bytes();
  bytes = {bytes.extended / unit, bytes.size / unit, bytes.before / unit};
  ExtendArgs args{.input = In(input),
                  .output = Out(output),
                  .count = static_cast<int64_t>(output.bytes()) / unit,
                  .unit = unit,
                  .mirrors = mirrors,
                  .wraps = beyond.kind == Beyond::Kind::kWrap,
                  .gap = beyond.gap};
  if (beyond.value != nullptr) args.value = ElementArgOf(*this, *beyond.value);
  for (const ExtendedAxis& axis : axes) {
    args.axes[args.rank++] = {Divisor(axis.extended), axis.size, axis.before};
  }
  Launch(args);
}

void ArrayGpu::FoldMirror(const Tensor& padded, int axis, int64_t before, int gap, Tensor& sums) {
  const Summands summands(sums.dtype());
  Launch(
      FoldMirrorArgs{.padded = In(padded),
                     .sums = Out(sums),
                     .dtype = summands.dtype,
                     .count = sums.size() * summands.count,
                     .length = padded.dim(axis),
                     .size = Divisor(sums.dim(axis)),
                     .inner = Divisor(sums.shape().Product(axis + 1, sums.rank()) * summands.count),
                     .before = before,
                     .gap = gap});
}

void ArrayGpu::ReverseSequence(const Tensor& input, const Tensor& lengths, int batch_axis,
                               int time_axis, Tensor& output) {
  const GatherSizes sizes{.limit = input.dim(time_axis) + 1, .count = lengths.size()};
  const RowList checked = PickRows(*this, CheckedPicker(*this, lengths, sizes, "seq_lengths"),
                                   sizes.count, sizes.limit);
  if (input.size() == 0) return;
  const Shape strides = input.shape().Strides();
  const int64_t batch_bytes = strides[batch_axis] * WidthOf(input);
  const int64_t time_bytes = strides[time_axis] * WidthOf(input);
  const int unit = UnitFinder()
                       .FitAddress(In(input))
                       .FitAddress(Out(output))
                       .Fit(batch_bytes)
                       .Fit(time_bytes)
                       .bytes();
  Launch(ReverseSequenceArgs{.input = In(input),
                             .output = Out(output),
                             .lengths = In<int64_t>(checked.rows),
                             .count = static_cast<int64_t>(input.bytes()) / unit,
                             .unit = unit,
                             .batch_stride = Divisor(batch_bytes / unit),
                             .batch = Divisor(input.dim(batch_axis)),
                             .time_stride = Divisor(time_bytes / unit),
                             .steps = Divisor(input.dim(time_axis))});
}

void ArrayGpu::OneHot(const Tensor& indices, const Tensor& on, const Tensor& off, int axis,
                      Tensor& output) {
  Launch(OneHotArgs{In(indices), indices.dtype(), In(on), In(off), Out(output), output.size(),
                    WidthOf(output), Divisor(output.dim(axis)),
                    Divisor(output.shape().Product(axis + 1, output.rank()))});
}

void ArrayGpu::KeepBand(Tensor& matrices, int64_t below, int64_t above) {
  Launch(KeepBandArgs{Out(matrices), matrices.size(), WidthOf(matrices),
                      Divisor(matrices.dim(matrices.rank() - 2)), Divisor(matrices.shape().back()),
                      below, above});
}

}  // namespace thaw::impl::gpu
