#include <nlohmann/json.hpp>

#include "core/printable.h"
#include "runtime/drawing/formats.h"

namespace thaw::impl {
namespace {

using Json = nlohmann::json;

// Weights stay out of the page, but an axis or a shape is worth seeing.
std::string SmallValues(const Tensor& tensor) {
  constexpr int kMostValues = 8;
  if (tensor.size() > kMostValues) return "";
  switch (tensor.dtype()) {
    case DType::kFloat:
      return Cat(" ", tensor.values<float>());
    case DType::kDouble:
      return Cat(" ", tensor.values<double>());
    case DType::kInt32:
      return Cat(" ", tensor.values<int32_t>());
    case DType::kInt64:
      return Cat(" ", tensor.values<int64_t>());
    case DType::kBool:
      return Cat(" ", tensor.values<bool>());
    default:
      return "";
  }
}

std::string AttrText(const Attr& attr) {
  constexpr size_t kMostBytes = 400;
  std::string text = ToString(attr);
  if (attr.kind() == AttrKind::kTensor && !attr.is_list()) text += SmallValues(attr.get<Tensor>());
  const std::string_view shown = std::string_view(text).substr(0, kMostBytes);
  return Cat(Printable(shown), shown.size() < text.size() ? "..." : "");
}

Json TensorJson(const DrawnTensor& tensor) { return Json::array({tensor.node, tensor.port}); }

Json TensorsJson(const std::vector<DrawnTensor>& tensors) {
  Json list = Json::array();
  for (const DrawnTensor& tensor : tensors) list.push_back(TensorJson(tensor));
  return list;
}

Json NodeJson(const DrawnNode& node) {
  Json json;
  json["name"] = Printable(node.name);
  json["op"] = Printable(node.op);
  json["function"] = Printable(node.function);
  json["attrs"] = Json::object();
  for (const auto& [name, attr] : node.attrs) json["attrs"][Printable(name)] = AttrText(attr);
  json["inputs"] = TensorsJson(node.inputs);
  json["controls"] = node.controls;
  json["results"] = TensorsJson(node.results);
  json["outputs"] = node.outputs;
  json["pin"] = Printable(node.pin);
  json["device"] = node.device;
  json["reason"] = Printable(node.reason);
  return json;
}

Json CopyJson(const DrawnCopy& copy) {
  Json json;
  json["tensor"] = TensorJson(copy.tensor);
  json["reader"] = copy.reader;
  json["input"] = copy.input < 0 ? Json() : Json(copy.input);
  json["from"] = copy.from;
  json["to"] = copy.to;
  return json;
}

Json FindingJson(const Finding& finding, const Drawing& drawing) {
  Json json;
  json["severity"] = finding.is_error ? "error" : "note";
  json["cause"] = ToString(finding.cause);
  json["summary"] = Printable(finding.summary);
  json["why"] = Printable(finding.why);
  json["advice"] = Printable(finding.advice);
  json["nodes"] = drawing.NodesOf(finding);
  return json;
}

}  // namespace

std::string DrawingJson(const Drawing& drawing) {
  Json json;
  json["title"] = Printable(drawing.title);
  json["target"] = Printable(drawing.diagnosis.target);
  json["devices"] = drawing.devices;
  json["nodes"] = json["copies"] = json["findings"] = Json::array();
  for (const DrawnNode& node : drawing.nodes) json["nodes"].push_back(NodeJson(node));
  for (const DrawnCopy& copy : drawing.copies) json["copies"].push_back(CopyJson(copy));
  for (const Finding& finding : drawing.diagnosis.findings) {
    json["findings"].push_back(FindingJson(finding, drawing));
  }
  return json.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

}  // namespace thaw::impl
