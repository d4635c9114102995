#include <optional>
#include <vector>

#include "graph/formats/load.h"
#include "python_stub/bindings.h"

namespace thaw::impl {
namespace {

std::optional<std::vector<std::string>> TagsFromPython(nb::handle tags) {
  if (tags.is_none()) return std::nullopt;
  std::vector<std::string> names;
  if (nb::isinstance<nb::str>(tags) || !nb::isinstance<nb::iterable>(tags)) {
    names.emplace_back(TextOf(tags, "a tag"));
  } else {
    for (nb::handle tag : tags) names.emplace_back(TextOf(tag, "a tag"));
  }
  return names;
}

PyGraph LoadGraph(nb::handle source, nb::handle tag_names) {
  const auto tags = TagsFromPython(tag_names);
  StatusOr<Model> model;
  if (nb::isinstance<nb::bytes>(source)) {
    const auto bytes = nb::borrow<nb::bytes>(source);
    std::string contents(bytes.c_str(), bytes.size());
    model = WithoutGil([&] { return LoadModelFromBytes(std::move(contents), tags); });
  } else {
    const std::string path = PathOf(source, "the model's path");
    model = WithoutGil([&] { return LoadModel(path, tags); });
  }
  return {std::make_shared<const Model>(Unwrap(std::move(model)))};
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
  for (const auto& [key, signature] : graph.model->signatures) {
    signatures[ToPython(key)] =
        types.attr("Signature")(describe(signature.inputs), describe(signature.outputs));
  }
  return signatures;
}

}  // namespace

void BindGraph(nb::module_& module) {
  nb::class_<PyGraph>(module, "Graph", "A loaded model. Any number of sessions may share one.")
      .def_prop_ro("signatures", SignaturesToPython, "The model's entry points, by key.")
      .def("__repr__", [](const PyGraph& graph) {
        return ToPython(Cat("<thaw.Graph: ", graph.model->format, ", ",
                            Count(graph.model->graph.nodes.size(), "node"), ">"));
      });
  module.def("load", LoadGraph, nb::arg("path").none(), nb::arg("tags") = nb::none(),
             "Reads a GraphDef, MetaGraph or SavedModel from a path, or from the bytes of a file.\n"
             "`tags` pick one graph of a SavedModel that has several.");
}

}  // namespace thaw::impl
