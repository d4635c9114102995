// thaw.Session, for the other parts of the module that open one.
#ifndef THAW_PYTHON_STUB_SESSION_H_
#define THAW_PYTHON_STUB_SESSION_H_

#include <memory>
#include <optional>

#include "python_stub/bindings.h"
#include "runtime/session.h"

namespace thaw::impl {

SessionOptions SessionOptionsFromPython(nb::handle threads, nb::handle gpus, bool strict_placement,
                                        bool optimize, nb::handle allowed_paths);

std::optional<double> TimeoutFromPython(nb::handle seconds);

nb::object SessionToPython(std::unique_ptr<Session> session);

}  // namespace thaw::impl

#endif  // THAW_PYTHON_STUB_SESSION_H_
