#include <optional>
#include <vector>

#include "api/internal/open.h"
#include "api/internal/plugin_loader.h"
#include "graph/formats/load.h"
#include "python_stub/bindings.h"
#include "runtime/plan_epoch.h"

namespace thaw::impl {
namespace {

nb::list Gradients(const PyGraph& graph, nb::handle y_names, nb::handle x_names) {
  const std::vector<std::string> ys = NamesFromPython(y_names, "a tensor's name");
  const std::vector<std::string> xs = NamesFromPython(x_names, "a tensor's name");
  nb::list gradients;
  const CompilingScope compiling;  // No Python function may run under the model's lock.
  for (const std::string& name :
       Unwrap(WithoutGil([&] { return AddDenseGradients(*graph.model, ys, xs); }))) {
    gradients.append(name.empty() ? nb::none() : nb::object(ToPython(name)));
  }
  return gradients;
}

PyGraph LoadGraph(nb::handle source, nb::handle tag_names) {
  std::optional<std::vector<std::string>> tags;
  if (!tag_names.is_none()) tags = NamesFromPython(tag_names, "a tag");
  StatusOr<Model> model;
  if (nb::isinstance<nb::bytes>(source)) {
    const auto bytes = nb::borrow<nb::bytes>(source);
    std::string contents(bytes.c_str(), bytes.size());
    model = WithoutGil([&] { return LoadModelFromBytes(std::move(contents), tags); });
  } else {
    const std::string path = PathOf(source, "the model's path");
    model = WithoutGil([&] { return LoadModel(path, tags); });
  }
  return {std::make_shared<SharedModel>(std::make_shared<const Model>(Unwrap(std::move(model))))};
}

nb::dict SignaturesToPython(const PyGraph& graph) {
  const nb::module_ types = nb::module_::import_("thaw._types");
  const auto describe = [&](const std::map<std::string, SignatureTensor>& tensors) {
    nb::dict infos;
    for (const auto& [key, info] : tensors) {
      infos[ToPython(key)] = types.attr("TensorInfo")(
          ToPython(info.tensor), ToPython(ToString(info.dtype)), ToPython(info.shape));
    }
    return infos;
  };
  nb::dict signatures;
  for (const auto& [key, signature] : graph.model->first().signatures) {
    signatures[ToPython(key)] =
        types.attr("Signature")(describe(signature.inputs), describe(signature.outputs));
  }
  return signatures;
}

}  // namespace

std::vector<std::string> NamesFromPython(nb::handle given, std::string_view what) {
  std::vector<std::string> names;
  if (nb::isinstance<nb::str>(given) || !nb::isinstance<nb::iterable>(given)) {
    names.emplace_back(TextOf(given, what));
  } else {
    for (nb::handle name : given) names.emplace_back(TextOf(name, what));
  }
  return names;
}

void BindGraph(nb::module_& module) {
  nb::class_<PyGraph>(module, "Graph", "A loaded model. Any number of sessions may share one.")
      .def_prop_ro("signatures", SignaturesToPython, "The model's entry points, by key.")
      .def("gradients", Gradients, nb::arg("ys").none(), nb::arg("xs").none(),
           "Adds the gradient of the sum of `ys` with respect to each of `xs`. Returns a tensor's\n"
           "name for each, or None where no gradient flows. Open sessions can fetch them.")
      .def("__repr__", [](const PyGraph& graph) {
        return ToPython(Cat("<thaw.Graph: ", graph.model->first().format, ", ",
                            Count(graph.model->latest()->graph.nodes.size(), "node"), ">"));
      });
  module.def(
      "load_plugin",
      [](nb::handle path) {
        const std::string file = PathOf(path, "the plugin's path");
        Check(WithoutGil([&] { return LoadPlugin(file); }));
      },
      nb::arg("path").none(),
      "Adds the ops and kernels of a shared library to this process, also for open sessions.\n"
      "Loading a file again does nothing.");
  module.def("load", LoadGraph, nb::arg("path").none(), nb::arg("tags") = nb::none(),
             "Reads a GraphDef, MetaGraph or SavedModel from a path, or from the bytes of a file.\n"
             "`tags` pick one graph of a SavedModel that has several.");
}

}  // namespace thaw::impl
