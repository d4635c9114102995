#include "runtime/training/node_writer.h"

#include "core/convert.h"
#include "graph/graph.h"

namespace thaw::impl {

std::string NodeWriter::AddNamed(std::string_view name, std::string_view op,
                                 std::vector<std::string> inputs, Attrs attrs) {
  graph_.nodes.push_back({.name = Cat(kTrainingScope, name),
                          .op = std::string(op),
                          .inputs = std::move(inputs),
                          .attrs = std::move(attrs)});
  return graph_.nodes.back().name;
}

std::string NodeWriter::Add(std::string_view op, std::vector<std::string> inputs, Attrs attrs) {
  return AddNamed(Cat(op, "_", graph_.nodes.size()), op, std::move(inputs), std::move(attrs));
}

std::string NodeWriter::Add(std::string_view op, std::vector<std::string> inputs, DType dtype) {
  return Add(op, std::move(inputs), TypeAttr(dtype));
}

std::string NodeWriter::Scalar(double value, DType dtype) {
  return Add(
      "Const", {},
      {{"dtype", Attr::Of(dtype)}, {"value", Attr::Of(Convert(Tensor::Scalar(value), dtype))}});
}

std::string NodeWriter::Cast(const std::string& value, DType from, DType to) {
  if (from == to) return value;
  return Add("Cast", {value}, {{"SrcT", Attr::Of(from)}, {"DstT", Attr::Of(to)}});
}

std::string NodeWriter::Group(const std::vector<std::string>& sources) {
  std::vector<std::string> controls;
  controls.reserve(sources.size());
  for (const std::string& source : sources) {
    controls.push_back(Cat("^", TensorName::Parse(source).node));
  }
  return Add("NoOp", std::move(controls), Attrs());
}

}  // namespace thaw::impl
