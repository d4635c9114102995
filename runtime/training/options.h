// What a run of training is asked to do. docs/training.md explains each choice.
#ifndef THAW_RUNTIME_TRAINING_OPTIONS_H_
#define THAW_RUNTIME_TRAINING_OPTIONS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/status.h"

namespace thaw::impl {

struct TrainingOptions {
  std::string loss;
  std::string train_op;  // The graph's own update. The next five are for where there is none.

  std::string optimizer;
  std::optional<double> learning_rate;
  std::optional<double> clip_norm;
  std::vector<std::string> only;  // Patterns for the names of the weights.
  bool unfreeze = false;

  std::optional<int64_t> batch_size;
  std::optional<int64_t> steps;  // Counts those of the runs that this one resumes.
  std::optional<int64_t> validate_every;
  bool skips_memory_check = false;
  bool has_other_ranks = false;

  std::string checkpoint;  // Starting weights.
  std::string checkpoint_dir;
  std::optional<int64_t> save_every;
  std::optional<int64_t> keep;

  // Where a step that fails the session's check of numerics is saved, and how the command
  // that replays it begins.
  std::string save_replay;
  std::string command = "thaw train MODEL";
};

// Refuses what could be right for no model.
Status CheckTrainingOptions(const TrainingOptions& options);

// The flags of `thaw train` that choose the same update, each after a space.
std::string UpdateFlags(const TrainingOptions& options);

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_TRAINING_OPTIONS_H_
