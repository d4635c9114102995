#ifndef THAW_KERNELS_CTC_LOGITS_H_
#define THAW_KERNELS_CTC_LOGITS_H_

#include <cmath>
#include <cstdint>
#include <limits>
#include <span>
#include <utility>
#include <vector>

#include "core/tensor.h"
#include "kernels/ctc/alignment.h"  // IWYU pragma: export

namespace thaw::impl {

// The input of every CTC op: [time, batch, classes], with a length for each sequence.
class CtcLogits {
 public:
  static StatusOr<CtcLogits> Check(const Tensor& logits, const Tensor& lengths);

  int64_t batch() const { return logits_->dim(1); }
  int64_t classes() const { return logits_->dim(2); }
  int64_t length(int64_t sequence) const { return lengths_[sequence]; }
  // Where a frame starts, in elements.
  int64_t Offset(int64_t time, int64_t sequence) const {
    return (time * batch() + sequence) * classes();
  }

  // Both fill `frame`, which has a place for each class.
  void Read(int64_t time, int64_t sequence, std::span<double> frame) const;
  void ReadLogSoftmax(int64_t time, int64_t sequence, std::span<double> frame) const;

 private:
  CtcLogits(const Tensor& logits, const int32_t* lengths) : logits_(&logits), lengths_(lengths) {}

  const Tensor* logits_;
  const int32_t* lengths_;
};

}  // namespace thaw::impl

#endif  // THAW_KERNELS_CTC_LOGITS_H_
