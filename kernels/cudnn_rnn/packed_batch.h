// A batch of sequences without its padding.
//
// The sequences are sorted, longest first, and their real steps become the rows of one matrix, step
// after step. Those still running at any step are then the first few, and their rows are adjacent.
// So no product spends time on padding, and nothing that padding holds can reach a result.
#ifndef THAW_KERNELS_CUDNN_RNN_PACKED_BATCH_H_
#define THAW_KERNELS_CUDNN_RNN_PACKED_BATCH_H_

#include <cstdint>
#include <vector>

#include "core/tensor.h"

namespace thaw::impl {

class PackedBatch {
 public:
  // `padded` has rank 3. Without `lengths`, every sequence has all the steps.
  static StatusOr<PackedBatch> Of(const Shape& padded, bool is_time_major, const Tensor* lengths);

  int64_t size() const { return std::ssize(order_); }
  int64_t steps() const { return steps_; }
  bool is_time_major() const { return is_time_major_; }
  int64_t longest() const { return std::ssize(first_rows_) - 1; }
  int64_t rows() const { return first_rows_.back(); }
  int64_t FirstRow(int64_t step) const { return first_rows_[step]; }
  int64_t Running(int64_t step) const { return first_rows_[step + 1] - first_rows_[step]; }
  // The place in the batch of each sorted sequence.
  const std::vector<int64_t>& order() const { return order_; }

  Shape PaddedShape(int64_t width) const;
  // To [rows, width] and back, with zeros as padding. Either may return a view.
  Tensor Pack(const Tensor& padded) const;
  Tensor Unpack(const Tensor& packed) const;

  // To a new [cells, size, width] in sorted order, and back. Like cuDNN, they take the elements of
  // `states` to lie cell by cell, even where its shape puts the batch first.
  Tensor SortStates(const Tensor& states, int64_t cells) const;
  Tensor UnsortStates(const Tensor& sorted, const Shape& shape) const;

 private:
  bool is_packed_already() const { return is_time_major_ && rows() == steps_ * size(); }
  int64_t PaddedRow(int64_t step, int64_t sequence) const {
    return is_time_major_ ? step * size() + sequence : sequence * steps_ + step;
  }

  int64_t steps_ = 0;
  bool is_time_major_ = true;
  std::vector<int64_t> order_;
  std::vector<int64_t> first_rows_ = {0};
};

}  // namespace thaw::impl

#endif  // THAW_KERNELS_CUDNN_RNN_PACKED_BATCH_H_
