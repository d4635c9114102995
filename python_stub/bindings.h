// The parts of the module thaw._native, and what they share.
#ifndef THAW_PYTHON_STUB_BINDINGS_H_
#define THAW_PYTHON_STUB_BINDINGS_H_

#include <nanobind/nanobind.h>

#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "graph/shared_model.h"
#include "python_stub/gil.h"  // IWYU pragma: export

namespace thaw::impl {

namespace nb = nanobind;

// thaw.Graph.
struct PyGraph {
  std::shared_ptr<SharedModel> model;
};

void BindCommand(nb::module_& module);
void BindDoctor(nb::module_& module);
void BindExport(nb::module_& module);
void BindGraph(nb::module_& module);
void BindGraphChanges(nb::module_& module);
void BindPythonKernels(nb::module_& module);
void BindMemory(nb::module_& module);
void BindSession(nb::module_& module);
void BindSchemas(nb::module_& module);
void BindTraining(nb::module_& module);

// Marks a PyFunc node that was bound to a function alone.
inline constexpr std::string_view kLacksGradientAttr = "_lacks_gradient";

// A StatusError reaches Python as a thaw.Error.
inline void Check(const Status& status) {
  if (!status.ok()) throw StatusError(status);
}

template <typename T>
T Unwrap(StatusOr<T> result) {
  Check(result.status());
  return *std::move(result);
}

// Text from a model's file need not be UTF-8; other bytes become escapes.
nb::str ToPython(std::string_view text);
// None, or a tuple with None for each unknown size.
nb::object ToPython(const PartialShape& shape);
// A dtype becomes its name, and a tensor or a function a description.
nb::object AttrToPython(const Attr& attr);

// The UTF-8 of a str, which lives as long as it does. `what` names it in the error.
std::string_view TextOf(nb::handle text, std::string_view what);
// One str, or any number of them.
std::vector<std::string> NamesFromPython(nb::handle given, std::string_view what);
// `str(value)`, for a message.
std::string MessageText(nb::handle value);
// The bytes of a str or os.PathLike, as the operating system wants them.
std::string PathOf(nb::handle path, std::string_view what);

// INVALID_ARGUMENT with the message of Python's pending exception, which it clears.
// An interrupt or a lack of memory is thrown instead.
Status TakePythonError(std::string_view context);

}  // namespace thaw::impl

#endif  // THAW_PYTHON_STUB_BINDINGS_H_
