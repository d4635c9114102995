#include "core/printable.h"
#include "python_stub/arrays.h"
#include "python_stub/bindings.h"
#include "runtime/monitoring/numerics.h"

namespace thaw::impl {
namespace {

void RaiseAsThawError(const std::exception_ptr& exception, void* /*payload*/) {
  try {
    std::rethrow_exception(exception);
  } catch (const StatusError& error) {
    const std::optional<std::string> report = NumericsReportIn(error.status());
    const nb::object make = report ? nb::module_::import_("thaw._checks").attr("NumericsError")
                                   : nb::module_::import_("thaw._failures").attr("exception_for");
    const nb::object value = make(ToPython(absl::StatusCodeToString(error.status().code())),
                                  ToPython(PrintableLines(MessageOf(error.status()))));
    if (report) value.attr("_json") = ToPython(*report);
    PyErr_SetObject(value.type().ptr(), value.ptr());
  }
}

}  // namespace

nb::str ToPython(std::string_view text) {
  PyObject* decoded = PyUnicode_DecodeUTF8(text.data(), text.size(), "backslashreplace");
  if (decoded == nullptr) throw nb::python_error();
  return nb::steal<nb::str>(decoded);
}

nb::object ToPython(const PartialShape& shape) {
  if (!shape.has_rank()) return nb::none();
  nb::list sizes;
  for (int64_t size : shape.dims()) sizes.append(size < 0 ? nb::none() : nb::cast(size));
  return nb::tuple(sizes);
}

std::string_view TextOf(nb::handle text, std::string_view what) {
  if (!PyUnicode_Check(text.ptr())) {
    Check(InvalidArgument(what, " must be a str, not ", Py_TYPE(text.ptr())->tp_name));
  }
  Py_ssize_t size = 0;
  const char* utf8 = PyUnicode_AsUTF8AndSize(text.ptr(), &size);
  if (utf8 == nullptr) Check(TakePythonError(what));
  return {utf8, static_cast<size_t>(size)};
}

std::string MessageText(nb::handle value) {
  return nb::borrow<nb::bytes>(nb::str(value).attr("encode")("utf-8", "backslashreplace")).c_str();
}

std::string PathOf(nb::handle path, std::string_view what) {
  PyObject* encoded = nullptr;
  if (PyUnicode_FSConverter(path.ptr(), &encoded) == 0) Check(TakePythonError(what));
  return nb::steal<nb::bytes>(encoded).c_str();
}

Status TakePythonError(std::string_view context) {
  if (!PyErr_ExceptionMatches(PyExc_Exception) || PyErr_ExceptionMatches(PyExc_MemoryError)) {
    throw nb::python_error();
  }
  const nb::python_error error;
  return InvalidArgument(context, ": ", MessageText(error.value()));
}

}  // namespace thaw::impl

NB_MODULE(_native, module) {  // NOLINT(performance-unnecessary-value-param)
  // Objects that a program still holds when it exits are no fault of thaw's.
  nanobind::set_leak_warnings(false);
  nanobind::register_exception_translator(thaw::impl::RaiseAsThawError);
  thaw::impl::ImportNumpy();
  module.attr("__version__") = THAW_VERSION;
  thaw::impl::BindGraph(module);
  thaw::impl::BindGraphChanges(module);
  thaw::impl::BindPythonKernels(module);
  thaw::impl::BindCommand(module);
  thaw::impl::BindDoctor(module);
  thaw::impl::BindExport(module);
  thaw::impl::BindMemory(module);
  thaw::impl::BindSession(module);
  thaw::impl::BindSchemas(module);
  thaw::impl::BindTraining(module);
}
