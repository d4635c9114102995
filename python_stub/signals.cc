#include "python_stub/signals.h"

#include "core/coarse_clock.h"
#include "python_stub/bindings.h"

namespace thaw::impl {

std::exception_ptr PythonSignals::Handle() {
  // Taking the GIL from a busy thread takes 5 ms.
  constexpr std::chrono::milliseconds kInterval(100);
  if (!may_be_main_thread_) return nullptr;
  const auto now = CoarseNow();
  if (!handled_at_) handled_at_ = now;
  if (now - *handled_at_ < kInterval) return nullptr;
  handled_at_ = now;
  return WithGil([this]() -> std::exception_ptr {
    try {
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
      // Only that thread runs handlers.
      const nb::object main = nb::module_::import_("threading").attr("main_thread")();
      may_be_main_thread_ = nb::cast<uint64_t>(main.attr("ident")) == PyThread_get_thread_ident();
      return nullptr;
    } catch (const nb::python_error&) {
      return std::current_exception();
    }
  });
}

}  // namespace thaw::impl
