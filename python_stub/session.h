// thaw.Session, for the other parts of the module that open one.
#ifndef THAW_PYTHON_STUB_SESSION_H_
#define THAW_PYTHON_STUB_SESSION_H_

#include <memory>

#include "python_stub/bindings.h"
#include "runtime/session.h"

namespace thaw::impl {

SessionOptions SessionOptionsFromPython(nb::handle threads, nb::handle gpus, bool strict_placement,
                                        bool optimize, nb::handle allowed_paths);

nb::object SessionToPython(std::unique_ptr<Session> session);

}  // namespace thaw::impl

#endif  // THAW_PYTHON_STUB_SESSION_H_
