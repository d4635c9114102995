// Walks an output together with the operands that broadcast to it.
#ifndef THAW_KERNELS_MATH_BROADCAST_H_
#define THAW_KERNELS_MATH_BROADCAST_H_

#include <algorithm>
#include <array>
#include <cstdint>
#include <initializer_list>

#include "core/shape.h"
#include "core/thread_pool.h"

namespace thaw::impl {

// Calls `body(begin, end)` on ranges that cover `count` elements which cost `cycles` each.
// Ranges start on a cache line, so that no two threads write to the same one.
template <typename Body>
void ForElementRanges(ThreadPool& pool, int64_t count, double cycles, const Body& body) {
  constexpr int64_t kBlock = 64;
  pool.ParallelFor(
      (count + kBlock - 1) / kBlock, cycles * kBlock,
      [&](int64_t first, int64_t last) { body(first * kBlock, std::min(last * kBlock, count)); });
}

// Merges neighbouring axes that every operand treats alike, which leaves the output as rows
// that are as long as they can be. Along a row, an operand either advances or repeats one element.
class BroadcastLayout {
 public:
  static constexpr int kMostOperands = 3;
  using Offsets = std::array<int64_t, kMostOperands>;

  struct Axis {
    int64_t size;
    Offsets strides;
  };

  // `output` has at least one element, and each of `operands` broadcasts to it.
  BroadcastLayout(const Shape& output, std::initializer_list<const Shape*> operands);

  int rank() const { return rank_; }
  int64_t row_length() const { return axes_[0].size; }
  // Axis 0 is the row.
  const Axis& axis(int index) const { return axes_[index]; }
  bool repeats(int operand, int axis = 0) const { return axes_[axis].strides[operand] == 0; }

  // Where each operand stands at that element of the output.
  Offsets OffsetsAt(int64_t position) const {
    std::array<int64_t, kMostAxes> index;
    return Seek(position, index.data());
  }

  // Covers the output's elements [begin, end) with calls of `body(position, count, offsets)`,
  // each within one row. `offsets` says where each operand stands, in elements.
  template <typename Body>
  void ForEachRun(int64_t begin, int64_t end, const Body& body) const {
    std::array<int64_t, kMostAxes> index;
    Offsets offsets = Seek(begin, index.data());
    while (true) {
      const int64_t count = std::min(row_length() - index[0], end - begin);
      body(begin, count, offsets);
      begin += count;
      if (begin == end) return;
      if (index[0] != 0) Move(0, -index[0], index.data(), offsets);
      int axis = 1;
      for (; index[axis] + 1 == axes_[axis].size; ++axis) {
        Move(axis, -index[axis], index.data(), offsets);
      }
      Move(axis, 1, index.data(), offsets);
    }
  }

 private:
  // Axes of size 1 are dropped, and a tensor has fewer than 2^64 elements.
  static constexpr int kMostAxes = 64;

  // Fills `index` for the element at `position`.
  Offsets Seek(int64_t position, int64_t* index) const;

  void Move(int axis, int64_t steps, int64_t* index, Offsets& offsets) const {
    const Offsets& strides = axes_[axis].strides;
    index[axis] += steps;
    offsets = {offsets[0] + steps * strides[0], offsets[1] + steps * strides[1],
               offsets[2] + steps * strides[2]};
  }

  std::array<Axis, kMostAxes> axes_;  // Innermost first.
  int rank_ = 0;
};

}  // namespace thaw::impl

#endif  // THAW_KERNELS_MATH_BROADCAST_H_
