#include "runtime/stop_check.h"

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

Status CheckTimeout(std::optional<double> seconds) {
  THAW_REQUIRE(!seconds || *seconds > 0, "a timeout must be a positive number of seconds, not ",
               *seconds);
  return OkStatus();
}

}  // namespace thaw::impl
