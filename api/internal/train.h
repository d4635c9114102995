// Joins the kernels to the training loop, in the same way for Python and the command line.
#ifndef THAW_API_INTERNAL_TRAIN_H_
#define THAW_API_INTERNAL_TRAIN_H_

#include "runtime/training/loop.h"

namespace thaw::impl {

// `ranks` is null for a process that trains alone. Never throws.
StatusOr<TrainingResult> TrainModel(const Model& model, TrainingOptions options, TrainingData data,
                                    const SessionOptions& session_options,
                                    const TrainingConsole& console, RankGroup* ranks = nullptr);

}  // namespace thaw::impl

#endif  // THAW_API_INTERNAL_TRAIN_H_
