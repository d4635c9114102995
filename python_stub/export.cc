#include "runtime/export/export.h"

#include "api/internal/open.h"
#include "api/internal/signatures.h"
#include "core/printable.h"
#include "python_stub/session.h"
#include "python_stub/signals.h"

namespace thaw::impl {
namespace {

nb::dict TensorNamesToPython(const std::map<std::string, std::string>& tensors) {
  nb::dict names;
  for (const auto& [label, tensor] : tensors) names[ToPython(label)] = ToPython(tensor);
  return names;
}

// The native half of thaw.export.
nb::tuple ExportFromPython(nb::handle graph, nb::handle path, nb::handle fetches,
                           nb::handle signature, nb::handle feeds, nb::handle checkpoint,
                           nb::handle allowed_paths) {
  if (!nb::isinstance<PyGraph>(graph)) Check(InvalidArgument("graph must come from thaw.load"));
  const std::shared_ptr<const Model> model = nb::cast<const PyGraph&>(graph).model->latest();
  ExportOptions options{.out = PathOf(path, "the path to write to")};
  options.fetches = NamesFromPython(fetches, "a fetch");
  options.feeds = NamesFromPython(feeds, "a feed");
  if (!checkpoint.is_none()) options.checkpoint = PathOf(checkpoint, "the checkpoint's path");
  options.session = SessionOptionsFromPython(
      nb::none(), nb::str("none"), /*strict_placement=*/false, /*optimize=*/true, allowed_paths);
  const std::string_view key = signature.is_none() ? "" : TextOf(signature, "the signature");
  options.signature = Unwrap(SignatureToExport(*model, key, !options.fetches.empty()));

  const auto registry = Unwrap(CurrentRegistry());
  const ExportResult result =
      Unwrap(Interruptibly([&] { return ExportGraph(model, registry, options); }));
  nb::list warnings;
  for (const std::string& warning : result.warnings) warnings.append(ToPython(Printable(warning)));
  return nb::make_tuple(TensorNamesToPython(result.inputs), TensorNamesToPython(result.outputs),
                        ToPython(result.initializer), warnings);
}

}  // namespace

void BindExport(nb::module_& module) {
  const auto any = nb::arg().none();
  module.def("export_graph", ExportFromPython, any, any, any, any, any, any, any);
}

}  // namespace thaw::impl
