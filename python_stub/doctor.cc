#include "api/internal/doctor.h"

#include "python_stub/session.h"
#include "runtime/diagnosis/report.h"

namespace thaw::impl {
namespace {

std::optional<TextSource> TextSourceFromPython(nb::handle source, std::string_view what) {
  if (source.is_none()) return std::nullopt;
  if (!nb::isinstance<nb::bytes>(source)) return TextSource{.path = PathOf(source, what)};
  const auto bytes = nb::borrow<nb::bytes>(source);
  return TextSource{.bytes = {bytes.c_str(), bytes.size()}};
}

// The native half of thaw.doctor: the report as JSON, and as lines of text.
nb::tuple DoctorFromPython(nb::handle graph, nb::handle fetches, nb::handle targets,
                           nb::handle feeds, nb::handle kernels, nb::handle log, nb::handle fix,
                           nb::handle gpus, bool strict_placement) {
  std::shared_ptr<const Model> model;
  if (!graph.is_none()) {
    if (!nb::isinstance<PyGraph>(graph)) Check(InvalidArgument("graph must come from thaw.load"));
    model = nb::cast<const PyGraph&>(graph).model->latest();
  }
  DiagnosisOptions options{.request = {.feeds = NamesFromPython(feeds, "a feed"),
                                       .fetches = NamesFromPython(fetches, "a fetch"),
                                       .targets = NamesFromPython(targets, "a target")},
                           .kernel_table = TextSourceFromPython(kernels, "the kernel table's path"),
                           .log = TextSourceFromPython(log, "the log's path")};
  if (!fix.is_none()) {
    options.fix = PathOf(fix, "the path to write to");
    if (options.fix.empty()) Check(InvalidArgument("the path to write to is empty"));
  }
  const SessionOptions session =
      SessionOptionsFromPython(nb::none(), gpus, strict_placement, /*optimize=*/true, nb::tuple());
  const Diagnosis diagnosis =
      Unwrap(WithoutGil([&] { return DiagnoseForSession(model, options, session); }));
  nb::list lines;
  for (const std::string& line : DiagnosisLines(diagnosis)) lines.append(ToPython(line));
  return nb::make_tuple(ToPython(DiagnosisJson(diagnosis)), lines);
}

}  // namespace

void BindDoctor(nb::module_& module) {
  const auto any = nb::arg().none();
  module.def("diagnose", DoctorFromPython, any, any, any, any, any, any, any, any, nb::arg());
}

}  // namespace thaw::impl
