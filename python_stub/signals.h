// Lets Ctrl-C, and any other signal whose handler raises, stop native code that runs a graph.
#ifndef THAW_PYTHON_STUB_SIGNALS_H_
#define THAW_PYTHON_STUB_SIGNALS_H_

#include <chrono>
#include <exception>
#include <optional>

#include "python_stub/gil.h"
#include "runtime/stop_check.h"

namespace thaw::impl {

// Runs Python's signal handlers for a thread that has let go of the GIL.
class PythonSignals {
 public:
  // What a handler raised, or null. Cheap enough to call all the time.
  std::exception_ptr Handle();

 private:
  std::optional<std::chrono::steady_clock::time_point> handled_at_;
  bool may_be_main_thread_ = true;
};

// As WithoutGil, but a handler's exception ends the runs inside `body`, and is thrown from here.
template <typename Body>
auto Interruptibly(const Body& body) {
  PythonSignals signals;
  std::exception_ptr raised;
  const auto check = [&] {
    if (!raised) raised = signals.Handle();
    return raised ? Cancelled("the run was interrupted") : OkStatus();
  };
  const StopCheck stop(check);
  auto result = WithoutGil(body);
  if (raised) std::rethrow_exception(raised);
  return result;
}

}  // namespace thaw::impl

#endif  // THAW_PYTHON_STUB_SIGNALS_H_
