#include "kernels/ctc/logits.h"

#include <algorithm>

#include "core/convert.h"

namespace thaw::impl {

StatusOr<CtcLogits> CtcLogits::Check(const Tensor& logits, const Tensor& lengths) {
  THAW_REQUIRE(logits.rank() == 3 && logits.dim(0) > 0 && logits.dim(2) > 0,
               "the logits must be [time, batch, classes], with at least one frame and one class");
  THAW_REQUIRE(logits.dim(2) <= std::numeric_limits<int32_t>::max(), "there are too many classes");
  THAW_REQUIRE(lengths.rank() == 1, "sequence_length must be a vector");
  if (lengths.size() != logits.dim(1)) {
    return FailedPrecondition("sequence_length has ", Count(lengths.size(), "item"),
                              " for a batch of ", logits.dim(1));
  }
  for (int64_t b = 0; b < lengths.size(); ++b) {
    const int32_t length = lengths.data<int32_t>()[b];
    if (length < 0 || length > logits.dim(0)) {
      return FailedPrecondition("sequence_length[", b, "] is ", length, ", but there are ",
                                Count(logits.dim(0), "frame"));
    }
  }
  return CtcLogits(logits, lengths.data<int32_t>());
}

void CtcLogits::Read(int64_t time, int64_t sequence, std::span<double> frame) const {
  ConvertElements(logits_->dtype(),
                  logits_->data<char>() + Offset(time, sequence) * SizeOf(logits_->dtype()),
                  DType::kDouble, frame.data(), classes());
}

void CtcLogits::ReadLogSoftmax(int64_t time, int64_t sequence, std::span<double> frame) const {
  Read(time, sequence, frame);
  const double largest = *std::max_element(frame.begin(), frame.end());
  double sum = 0;
  for (double logit : frame) sum += std::exp(logit - largest);
  const double log_sum = largest + std::log(sum);
  for (double& logit : frame) logit -= log_sum;
}

}  // namespace thaw::impl
