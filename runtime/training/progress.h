// Shows the step, the loss and the speed: as a bar on a terminal, otherwise as lines.
#ifndef THAW_RUNTIME_TRAINING_PROGRESS_H_
#define THAW_RUNTIME_TRAINING_PROGRESS_H_

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "runtime/training/host.h"

namespace thaw::impl {

class TrainingProgress {
 public:
  TrainingProgress(const TrainingConsole& console, int64_t steps_done, int64_t last_step)
      : console_(console), last_step_(last_step), shown_step_(steps_done) {}
  TrainingProgress(const TrainingProgress&) = delete;
  TrainingProgress& operator=(const TrainingProgress&) = delete;
  ~TrainingProgress();

  // What is shown is the mean loss and the speed since the last showing.
  void FinishStep(int64_t step, std::optional<double> loss);
  // On a line of its own, above the bar.
  void Note(std::string_view line);

 private:
  using Clock = std::chrono::steady_clock;

  const TrainingConsole& console_;
  int64_t last_step_;
  int64_t shown_step_;
  Clock::time_point shown_at_ = Clock::now();
  double loss_sum_ = 0;
  std::string bar_;  // As it stands on the terminal.
  bool has_shown_ = false;
};

std::string FormatLoss(double loss);

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_TRAINING_PROGRESS_H_
