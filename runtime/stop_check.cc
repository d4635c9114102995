#include "runtime/stop_check.h"

#include <ctime>
#include <utility>

namespace thaw::impl {
namespace {

thread_local const StopCheck* innermost_stop_check = nullptr;

}  // namespace

StopCheck::StopCheck(absl::FunctionRef<Status()> check)
    : check_(check), outer_(std::exchange(innermost_stop_check, this)) {}

StopCheck::~StopCheck() { innermost_stop_check = outer_; }

Status StopCheck::AskAll() {
  for (const StopCheck* each = innermost_stop_check; each != nullptr; each = each->outer_) {
    THAW_RETURN_IF_ERROR(each->check_());
  }
  return OkStatus();
}

std::chrono::steady_clock::time_point CoarseNow() {
  timespec now = {};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return std::chrono::steady_clock::time_point(std::chrono::seconds(now.tv_sec) +
                                               std::chrono::nanoseconds(now.tv_nsec));
}

Status CheckTimeout(std::optional<double> seconds) {
  THAW_REQUIRE(!seconds || *seconds > 0, "a timeout must be a positive number of seconds, not ",
               *seconds);
  return OkStatus();
}

}  // namespace thaw::impl
