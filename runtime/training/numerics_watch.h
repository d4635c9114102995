// What a run of training does with its session's check of numerics.
#ifndef THAW_RUNTIME_TRAINING_NUMERICS_WATCH_H_
#define THAW_RUNTIME_TRAINING_NUMERICS_WATCH_H_

#include <optional>
#include <set>
#include <string>

#include "runtime/monitoring/numerics_report.h"
#include "runtime/training/options.h"
#include "runtime/training/trainer.h"

namespace thaw::impl {

// Each method does nothing for a session that has no such check.
class NumericsWatch {
 public:
  NumericsWatch(const TrainingOptions& options, const TrainingConsole& console, Trainer& trainer)
      : options_(options), console_(console), trainer_(trainer) {}

  // Before any work is done.
  Status CheckOptions() const;
  // After a step. Tells of each node only once.
  void NoteMasked();
  // Where the latest run failed the check, and so was undone.
  std::optional<NumericsReport> Failure() const;
  // Saves such a step if that was asked for, and adds to its error how to replay it.
  Status WithReplay(const Status& failure);

 private:
  StatusOr<std::string> SaveReplay();

  const TrainingOptions& options_;
  const TrainingConsole& console_;
  Trainer& trainer_;
  std::set<std::string> noted_;
};

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_TRAINING_NUMERICS_WATCH_H_
