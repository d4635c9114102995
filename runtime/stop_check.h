// Reasons to end a run early: a timeout, Ctrl-C, or a request from another thread.
#ifndef THAW_RUNTIME_STOP_CHECK_H_
#define THAW_RUNTIME_STOP_CHECK_H_

#include <chrono>
#include <optional>

#include "absl/functional/function_ref.h"
#include "core/status.h"

namespace thaw::impl {

// While one lives, each run on its thread calls `check` now and then, between two nodes and with
// no lock on the variables. An error ends the run. `check` must be quick, and outlive this.
class StopCheck {
 public:
  explicit StopCheck(absl::FunctionRef<Status()> check);
  ~StopCheck();
  StopCheck(const StopCheck&) = delete;
  StopCheck& operator=(const StopCheck&) = delete;

  // The first error of this thread's checks.
  static Status AskAll();

 private:
  absl::FunctionRef<Status()> check_;
  const StopCheck* outer_;
};

// Refuses a number of seconds that is not positive.
Status CheckTimeout(std::optional<double> seconds);

inline constexpr ErrorMaker<StatusCode::kCancelled> Cancelled;  // NOLINT(*-identifier-naming)

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_STOP_CHECK_H_
