#include "kernels/cudnn_rnn/packed_batch.h"

#include <algorithm>
#include <numeric>

namespace thaw::impl {

StatusOr<PackedBatch> PackedBatch::Of(const Shape& padded, bool is_time_major,
                                      const Tensor* lengths) {
  PackedBatch batch;
  batch.steps_ = padded[is_time_major ? 0 : 1];
  batch.is_time_major_ = is_time_major;
  const int64_t size = padded[is_time_major ? 1 : 0];
  const auto length = [&](int64_t sequence) -> int64_t {
    return lengths == nullptr ? batch.steps_ : lengths->data<int32_t>()[sequence];
  };
  THAW_REQUIRE(lengths == nullptr || lengths->shape() == Shape{size},
               "'sequence_lengths' must have shape [", size, "], not ", lengths->shape());
  for (int64_t i = 0; i < size; ++i) {
    THAW_REQUIRE(length(i) >= 0 && length(i) <= batch.steps_, "sequence_lengths[", i, "] is ",
                 length(i), ", but must be from 0 to the input's ", Count(batch.steps_, "step"));
  }

  batch.order_.resize(size);
  std::iota(batch.order_.begin(), batch.order_.end(), 0);
  std::sort(batch.order_.begin(), batch.order_.end(), [&](int64_t a, int64_t b) {
    return length(a) != length(b) ? length(a) > length(b) : a < b;
  });
  for (int64_t running = size; running > 0; --running) {
    while (batch.longest() < length(batch.order_[running - 1])) {
      batch.first_rows_.push_back(batch.rows() + running);
    }
  }
  return batch;
}

Shape PackedBatch::PaddedShape(int64_t width) const {
  return is_time_major_ ? Shape{steps_, size(), width} : Shape{size(), steps_, width};
}

Tensor PackedBatch::Pack(const Tensor& padded) const {
  const int64_t width = padded.dim(2);
  if (is_packed_already()) return padded.Reshaped({rows(), width});
  Tensor packed(padded.dtype(), {rows(), width});
  for (int64_t step = 0; step < longest(); ++step) {
    for (int64_t i = 0; i < Running(step); ++i) {
      CopyElements(padded, PaddedRow(step, order_[i]) * width, packed, (FirstRow(step) + i) * width,
                   width);
    }
  }
  return packed;
}

Tensor PackedBatch::Unpack(const Tensor& packed) const {
  const int64_t width = packed.dim(1);
  if (is_packed_already()) return packed.Reshaped(PaddedShape(width));
  Tensor padded(packed.dtype(), PaddedShape(width));
  if (padded.size() == 0) return padded;
  for (int64_t step = 0; step < steps_; ++step) {
    const int64_t running = step < longest() ? Running(step) : 0;
    for (int64_t i = 0; i < size(); ++i) {
      const int64_t to = PaddedRow(step, order_[i]) * width;
      if (i < running) {
        CopyElements(packed, (FirstRow(step) + i) * width, padded, to, width);
      } else {
        ZeroElements(padded, to, width);
      }
    }
  }
  return padded;
}

Tensor PackedBatch::SortStates(const Tensor& states, int64_t cells) const {
  const int64_t width = states.dim(2);
  Tensor sorted(states.dtype(), {cells, size(), width});
  for (int64_t first = 0; first < cells * size(); first += size()) {
    for (int64_t i = 0; i < size(); ++i) {
      CopyElements(states, (first + order_[i]) * width, sorted, (first + i) * width, width);
    }
  }
  return sorted;
}

Tensor PackedBatch::UnsortStates(const Tensor& sorted, const Shape& shape) const {
  const int64_t width = sorted.dim(2);
  Tensor states(sorted.dtype(), shape);
  for (int64_t first = 0; first < sorted.dim(0) * size(); first += size()) {
    for (int64_t i = 0; i < size(); ++i) {
      CopyElements(sorted, (first + i) * width, states, (first + order_[i]) * width, width);
    }
  }
  return states;
}

}  // namespace thaw::impl
