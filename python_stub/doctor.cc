#include "api/internal/doctor.h"

#include "python_stub/session.h"
#include "runtime/diagnosis/report.h"
#include "runtime/drawing/draw.h"
#include "runtime/drawing/formats.h"

namespace thaw::impl {
namespace {

std::optional<TextSource> TextSourceFromPython(nb::handle source, std::string_view what) {
  if (source.is_none()) return std::nullopt;
  if (!nb::isinstance<nb::bytes>(source)) return TextSource{.path = PathOf(source, what)};
  const auto bytes = nb::borrow<nb::bytes>(source);
  return TextSource{.bytes = {bytes.c_str(), bytes.size()}};
}

std::shared_ptr<const Model> ModelToJudge(nb::handle graph) {
  if (!nb::isinstance<PyGraph>(graph)) Check(InvalidArgument("graph must come from thaw.load"));
  return nb::cast<const PyGraph&>(graph).model->latest();
}

// Empty for None.
std::string OptionalOutPath(nb::handle path) {
  if (path.is_none()) return "";
  std::string out = PathOf(path, "the path to write to");
  if (out.empty()) Check(InvalidArgument("the path to write to is empty"));
  return out;
}

// The native half of thaw.doctor: the report as JSON, and as lines of text.
nb::tuple DoctorFromPython(nb::handle graph, nb::handle fetches, nb::handle targets,
                           nb::handle feeds, nb::handle kernels, nb::handle log, nb::handle fix,
                           nb::handle gpus, bool strict_placement) {
  const std::shared_ptr<const Model> model = graph.is_none() ? nullptr : ModelToJudge(graph);
  DiagnosisOptions options{.request = {.feeds = NamesFromPython(feeds, "a feed"),
                                       .fetches = NamesFromPython(fetches, "a fetch"),
                                       .targets = NamesFromPython(targets, "a target")},
                           .kernel_table = TextSourceFromPython(kernels, "the kernel table's path"),
                           .log = TextSourceFromPython(log, "the log's path")};
  options.fix = OptionalOutPath(fix);
  const SessionOptions session =
      SessionOptionsFromPython(nb::none(), gpus, strict_placement, /*optimize=*/true, nb::tuple());
  const Diagnosis diagnosis =
      Unwrap(WithoutGil([&] { return DiagnoseForSession(model, options, session); }));
  nb::list lines;
  for (const std::string& line : DiagnosisLines(diagnosis)) lines.append(ToPython(line));
  return nb::make_tuple(ToPython(DiagnosisJson(diagnosis)), lines);
}

// The native half of thaw.draw: the drawing as JSON.
nb::object DrawFromPython(nb::handle graph, nb::handle path, nb::handle fetches, nb::handle targets,
                          nb::handle kernels, nb::handle gpus, bool strict_placement) {
  const std::shared_ptr<const Model> model = ModelToJudge(graph);
  const std::string out = OptionalOutPath(path);
  DiagnosisOptions options{.kernel_table =
                               TextSourceFromPython(kernels, "the kernel table's path")};
  options.request.fetches = NamesFromPython(fetches, "a fetch");
  options.request.targets = NamesFromPython(targets, "a target");
  const SessionOptions session =
      SessionOptionsFromPython(nb::none(), gpus, strict_placement, /*optimize=*/false, nb::tuple());
  return ToPython(Unwrap(WithoutGil([&]() -> StatusOr<std::string> {
    THAW_ASSIGN_OR_RETURN(const auto registry, PrepareDiagnosis(options, session));
    THAW_ASSIGN_OR_RETURN(const Drawing drawing, Draw(model, registry, options, out));
    return DrawingJson(drawing);
  })));
}

}  // namespace

void BindDoctor(nb::module_& module) {
  const auto any = nb::arg().none();
  module.def("diagnose", DoctorFromPython, any, any, any, any, any, any, any, any, nb::arg());
  module.def("draw_graph", DrawFromPython, any, any, any, any, any, any, nb::arg());
}

}  // namespace thaw::impl
