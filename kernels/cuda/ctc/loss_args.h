#ifndef THAW_KERNELS_CUDA_CTC_LOSS_ARGS_H_
#define THAW_KERNELS_CUDA_CTC_LOSS_ARGS_H_

#include <cstdint>

#include "core/dtype.h"

namespace thaw::impl::gpu {

struct CtcSequence {
  int64_t frames;  // Zero for a sequence that is not scored.
  int64_t label_count;
  int64_t first_label;
  int64_t first_score;  // It has a row of scores for each frame, and two spare ones.
};

// Chains the labels of a sequence that have one class, so that one thread can add up their shares.
struct CtcRepeat {
  int32_t is_first;
  int32_t distance_to_next;  // Zero for the last.
};

struct CtcLossArgs {
  DType dtype;
  const void* logits;  // [frames, batch, classes]
  int64_t frames;
  int64_t batch;
  int64_t classes;
  int32_t blank;
  bool merge_repeated;
  int64_t most_labels;
  const CtcSequence* sequences;
  const int32_t* labels;
  const CtcRepeat* repeats;
  double* log_sums;  // Scratch for each frame of each sequence.
  double* scores;    // Scratch.
  void* loss;
  void* gradient;
};

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_CTC_LOSS_ARGS_H_
