// Joins the kernels to the training loop, in the same way for Python and the command line.
#ifndef THAW_API_INTERNAL_TRAIN_H_
#define THAW_API_INTERNAL_TRAIN_H_

#include "runtime/training/loop.h"

namespace thaw::impl {

// Never throws.
StatusOr<TrainingResult> TrainModel(const Model& model, const TrainingOptions& options,
                                    TrainingData data, const SessionOptions& session_options,
                                    const TrainingConsole& console);

}  // namespace thaw::impl

#endif  // THAW_API_INTERNAL_TRAIN_H_
