#include "runtime/training/progress.h"

#include "absl/strings/str_format.h"

namespace thaw::impl {
namespace {

constexpr std::string_view kEraseLine = "\r\x1b[K";
constexpr double kSecondsBetweenBars = 0.25;
constexpr double kSecondsBetweenLines = 5;

std::string FormatSpeed(double steps_per_second) {
  if (steps_per_second < 1) return absl::StrFormat("%.1f s/step", 1 / steps_per_second);
  return absl::StrFormat("%.*f steps/s", steps_per_second < 100 ? 1 : 0, steps_per_second);
}

std::string FormatDuration(double seconds) {
  if (seconds < 100) return absl::StrFormat("%.0f s", seconds);
  if (seconds < 100 * 60) return absl::StrFormat("%.0f min", seconds / 60);
  return absl::StrFormat("%.1f h", seconds / 3600);
}

// Narrow enough for the whole line to fit in 80 columns.
std::string DrawBar(double share) {
  constexpr size_t kWidth = 16;
  const auto filled = static_cast<size_t>(share * kWidth);
  return Cat("[", std::string(filled, '='), std::string(kWidth - filled, ' '), "] ");
}

}  // namespace

TrainingProgress::~TrainingProgress() {
  if (!bar_.empty()) console_.draw("\n");
}

void TrainingProgress::FinishStep(int64_t step, std::optional<double> loss) {
  loss_sum_ += loss.value_or(0);
  const Clock::time_point now = Clock::now();
  const double seconds = std::chrono::duration<double>(now - shown_at_).count();
  const bool is_due = seconds >= (console_.draw ? kSecondsBetweenBars : kSecondsBetweenLines);
  if (has_shown_ && !is_due && step != last_step_) return;

  const auto steps = static_cast<double>(step - shown_step_);
  std::string text = Cat("step ", step, "/", last_step_);
  if (loss) text += Cat("  loss ", FormatLoss(loss_sum_ / steps));
  if (has_shown_) {  // The first step says little of the speed, as it includes compiling.
    text += Cat("  ", FormatSpeed(steps / seconds));
    const double left = static_cast<double>(last_step_ - step) * seconds / steps;
    if (step != last_step_) text += Cat("  ", FormatDuration(left), " left");
  }
  if (console_.draw) {
    bar_ = DrawBar(static_cast<double>(step) / static_cast<double>(last_step_)) + text;
    console_.draw(Cat(kEraseLine, bar_));
  } else {
    console_.note(text);
  }
  has_shown_ = true;
  shown_step_ = step;
  shown_at_ = now;
  loss_sum_ = 0;
}

void TrainingProgress::Note(std::string_view line) {
  if (!bar_.empty()) console_.draw(kEraseLine);
  console_.note(line);
  if (!bar_.empty()) console_.draw(bar_);
}

std::string FormatLoss(double loss) { return absl::StrFormat("%.5g", loss); }

}  // namespace thaw::impl
