// The inputs and attributes of the CTC loss, on any device.
#ifndef THAW_KERNELS_CTC_LOSS_H_
#define THAW_KERNELS_CTC_LOSS_H_

#include <cstdint>
#include <vector>

#include "core/kernel.h"
#include "kernels/ctc/logits.h"

namespace thaw::impl {

struct CtcBatch {
  CtcLogits logits;
  std::vector<std::vector<int32_t>> labels;  // Of each sequence, with no padding.
  std::vector<int64_t> scored;               // The others have a loss and a gradient of zero.
  int32_t blank;
  bool merge_repeated;
};

// Reads the labels and the lengths, but only the shape of the logits.
StatusOr<CtcBatch> ReadCtcBatch(const KernelContext& context, bool blank_is_first);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_CTC_LOSS_H_
