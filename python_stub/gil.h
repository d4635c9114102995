// Giving up and taking Python's global lock, in ways that survive the interpreter's exit.
#ifndef THAW_PYTHON_STUB_GIL_H_
#define THAW_PYTHON_STUB_GIL_H_

#include <Python.h>
#include <cxxabi.h>
#include <unistd.h>

namespace thaw::impl {

// An interpreter that exits ends each daemon thread that asks for the GIL, by unwinding its stack.
// Destructors would then touch Python objects, or abort, so the thread sleeps here instead.
template <typename Body>
auto SleepIfPythonExits(const Body& body) {
  try {
    return body();
  } catch (const abi::__forced_unwind&) {
    while (true) pause();
  }
}

// Lets other Python threads run meanwhile.
template <typename Body>
auto WithoutGil(const Body& body) {
  struct Released {
    ~Released() {
      SleepIfPythonExits([this] { PyEval_RestoreThread(thread); });
    }
    PyThreadState* thread;
  } const released{PyEval_SaveThread()};
  return body();
}

// From any thread, whether it holds the GIL or not.
template <typename Body>
auto WithGil(const Body& body) {
  struct Held {
    ~Held() { PyGILState_Release(state); }
    PyGILState_STATE state;
  } const held{SleepIfPythonExits([] { return PyGILState_Ensure(); })};
  return body();
}

}  // namespace thaw::impl

#endif  // THAW_PYTHON_STUB_GIL_H_
