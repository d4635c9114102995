#include "kernels/cuda/elementwise/walk.h"

#include <algorithm>

#include "kernels/math/broadcast.h"

namespace thaw::impl::gpu {
namespace {

BroadcastLayout LayoutOf(std::initializer_list<const Tensor*> inputs, const Tensor& output) {
  // An input with as many elements as the output advances with it, whatever its shape.
  const auto shape = [&](size_t i) {
    const bool is_whole = i >= inputs.size() || inputs.begin()[i]->size() == output.size();
    return is_whole ? &output.shape() : &inputs.begin()[i]->shape();
  };
  return {output.shape(), {shape(0), shape(1), shape(2)}};
}

// How many elements from `position` on one Walk can take. Fills in its axes.
int64_t TakeAxes(const BroadcastLayout& layout, int64_t position, Walk& walk) {
  int64_t count = 1;
  for (walk.rank = 0; walk.rank < std::min(layout.rank(), Walk::kMostAxes);) {
    const BroadcastLayout::Axis& whole = layout.axis(walk.rank);
    const int64_t left = whole.size - position / count % whole.size;
    const int64_t size = std::min(left, Walk::kMostElements / count);
    Walk::Axis& axis = walk.axes[walk.rank++];
    axis.size = Divisor(size);
    std::ranges::copy(whole.strides, axis.strides);
    count *= size;
    if (size < whole.size) break;
  }
  return count;
}

}  // namespace

void ForEachWalk(Gpu& gpu, std::initializer_list<const Tensor*> inputs, Tensor& output,
                 const std::function<void(const Walk&)>& launch) {
  if (output.size() == 0) return;
  const BroadcastLayout layout = LayoutOf(inputs, output);
  Walk walk = {.input_type = StorageType((*std::rbegin(inputs))->dtype()),
               .output_type = StorageType(output.dtype())};
  for (int64_t position = 0; position < output.size(); position += walk.count) {
    walk.count = TakeAxes(layout, position, walk);
    const BroadcastLayout::Offsets offsets = layout.OffsetsAt(position);
    for (size_t i = 0; i < inputs.size(); ++i) {
      const Tensor& input = *inputs.begin()[i];
      walk.inputs[i] = gpu.In<char>(input) + offsets[i] * SizeOf(input.dtype());
    }
    walk.output = gpu.Out<char>(output) + position * SizeOf(output.dtype());
    launch(walk);
  }
}

}  // namespace thaw::impl::gpu
