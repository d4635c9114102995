// A whole run of training: resuming, steps, validation, the log and the checkpoints.
#ifndef THAW_RUNTIME_TRAINING_LOOP_H_
#define THAW_RUNTIME_TRAINING_LOOP_H_

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "runtime/training/batches.h"
#include "runtime/training/host.h"
#include "runtime/training/options.h"

namespace thaw::impl {

// Either may be null. With no training data, each step feeds nothing.
struct TrainingData {
  std::unique_ptr<BatchSource> training;
  std::unique_ptr<BatchSource> validation;
};

struct TrainingResult {
  std::unique_ptr<Session> session;
  int64_t steps = 0;           // With those of the runs that this one resumed.
  std::vector<double> losses;  // For each step of this run, where a loss is known.
  std::vector<std::pair<int64_t, double>> validation_losses;  // With their steps.
  std::string checkpoint;  // The prefix of the last one. Empty where there is no folder.
  bool was_stopped = false;
};

StatusOr<TrainingResult> RunTraining(const Model& model, const TrainingOptions& options,
                                     TrainingData data, TrainingHost host,
                                     const TrainingConsole& console);

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_TRAINING_LOOP_H_
