#include "kernels/math/broadcast.h"

namespace thaw::impl {

BroadcastLayout::BroadcastLayout(const Shape& output,
                                 std::initializer_list<const Shape*> operands) {
  Offsets next_strides = {1, 1, 1};
  for (int back = 1; back <= output.rank(); ++back) {
    Axis axis = {.size = output[output.rank() - back], .strides = {}};
    if (axis.size == 1) continue;
    bool merges = rank_ > 0;
    int operand = 0;
    for (const Shape* shape : operands) {
      const bool advances = back <= shape->rank() && (*shape)[shape->rank() - back] != 1;
      if (advances) {
        axis.strides[operand] = next_strides[operand];
        next_strides[operand] *= axis.size;
      }
      merges = merges && advances != repeats(operand, rank_ - 1);
      ++operand;
    }
    if (merges) {
      axes_[rank_ - 1].size *= axis.size;
    } else {
      axes_[rank_++] = axis;
    }
  }
  if (rank_ == 0) axes_[rank_++] = {.size = 1, .strides = {1, 1, 1}};
}

BroadcastLayout::Offsets BroadcastLayout::Seek(int64_t position, int64_t* index) const {
  Offsets offsets = {};
  for (int axis = 0; axis < rank_; ++axis) {
    index[axis] = 0;
    if (position == 0) continue;  // Saves small tensors the divisions.
    Move(axis, position % axes_[axis].size, index, offsets);
    position /= axes_[axis].size;
  }
  return offsets;
}

}  // namespace thaw::impl
