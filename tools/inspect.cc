// thaw inspect
#include <algorithm>
#include <nlohmann/json.hpp>

#include "api/internal/open.h"
#include "core/bytes.h"
#include "graph/shape_inference.h"
#include "tools/model_flags.h"
#include "tools/subcommand.h"
#include "tools/survey.h"
#include "tools/terminal.h"

namespace thaw::impl {
namespace {

struct Inspection {
  const Model& model;
  std::vector<SignatureTensor> inputs;
  std::vector<bool> has_default;  // For each input.
  std::vector<SignatureTensor> outputs;
  std::map<std::string, int64_t> ops;
  std::vector<std::string> unknown_ops;
  WeightSize constants;
  WeightSize variables;
};

StatusOr<Inspection> Inspect(const Model& model, const Registry& registry) {
  Inspection found{.model = model, .ops = CountOps(model.graph)};
  std::vector<std::string> tensors;
  for (const NodeDef* input : LikelyInputs(model)) {
    tensors.push_back(input->name + ":0");
    found.has_default.push_back(!input->inputs.empty());
  }
  for (std::string& output : LikelyOutputs(model, registry)) tensors.push_back(std::move(output));
  const std::vector<TensorType> types = InferTypes(model.graph, registry, tensors);
  for (size_t i = 0; i < tensors.size(); ++i) {
    auto& list = i < found.has_default.size() ? found.inputs : found.outputs;
    list.push_back({tensors[i], types[i].dtype, types[i].shape});
  }
  for (const auto& [op, count] : found.ops) {
    if (registry.FindOp(op) == nullptr) found.unknown_ops.push_back(op);
  }
  found.constants = SizeOfConstants(model.graph);
  THAW_ASSIGN_OR_RETURN(found.variables, SizeOfVariables(model));
  return found;
}

nlohmann::ordered_json TensorJson(const SignatureTensor& tensor) {
  nlohmann::ordered_json json = {{"name", tensor.tensor}, {"dtype", nullptr}, {"shape", nullptr}};
  if (tensor.dtype != DType::kInvalid) json["dtype"] = ToString(tensor.dtype);
  if (tensor.shape.has_rank()) json["shape"] = json.array();
  for (int64_t size : tensor.shape.dims()) {
    json["shape"].push_back(size < 0 ? nlohmann::ordered_json() : nlohmann::ordered_json(size));
  }
  return json;
}

nlohmann::ordered_json InspectionJson(const Inspection& found) {
  using Json = nlohmann::ordered_json;
  const auto by_key = [](const std::map<std::string, SignatureTensor>& tensors) {
    Json json = Json::object();
    for (const auto& [key, tensor] : tensors) json[key] = TensorJson(tensor);
    return json;
  };
  const auto weights = [](const WeightSize& size) {
    return Json{{"tensors", size.tensors}, {"elements", size.elements}, {"bytes", size.bytes}};
  };
  const Model& model = found.model;
  Json json;
  json["format"] = model.format;
  json["tensorflow_version"] =
      model.tensorflow_version.empty() ? Json() : Json(model.tensorflow_version);
  json["tags"] = model.tags;
  json["nodes"] = model.graph.nodes.size();
  json["functions"] = model.graph.functions.size();
  json["signatures"] = Json::object();
  for (const auto& [key, signature] : model.signatures) {
    json["signatures"][key]["inputs"] = by_key(signature.inputs);
    json["signatures"][key]["outputs"] = by_key(signature.outputs);
  }
  json["inputs"] = Json::array();
  for (size_t i = 0; i < found.inputs.size(); ++i) {
    json["inputs"].push_back(TensorJson(found.inputs[i]));
    json["inputs"].back()["has_default"] = static_cast<bool>(found.has_default[i]);
  }
  json["outputs"] = Json::array();
  for (const SignatureTensor& output : found.outputs) json["outputs"].push_back(TensorJson(output));
  json["ops"] = found.ops;
  json["unknown_ops"] = found.unknown_ops;
  json["constants"] = weights(found.constants);
  json["variables"] = weights(found.variables);
  return json;
}

std::string TypeText(const SignatureTensor& tensor) {
  return Cat(tensor.dtype == DType::kInvalid ? "?" : ToString(tensor.dtype),
             tensor.shape.has_rank() ? ToString(tensor.shape) : ", any shape");
}

void PrintSection(const std::string& title, std::vector<std::vector<std::string>> rows) {
  constexpr size_t kMostRows = 40;
  PrintLine();
  PrintLine(title + (rows.empty() ? ": none" : ""));
  const size_t hidden = rows.size() - std::min(rows.size(), kMostRows);
  rows.resize(rows.size() - hidden);
  PrintTable(rows);
  if (hidden > 0) PrintLine(Cat("  and ", hidden, " more, which --json lists"));
}

void PrintSignature(const std::string& key, const Signature& signature) {
  std::vector<std::vector<std::string>> rows;
  for (const auto& [name, input] : signature.inputs) {
    rows.push_back({"input", name, TypeText(input), input.tensor});
  }
  for (const auto& [name, output] : signature.outputs) {
    rows.push_back({"output", name, TypeText(output), output.tensor});
  }
  PrintSection("Signature " + key, std::move(rows));
}

void PrintLikelyTensors(const Inspection& found) {
  std::vector<std::vector<std::string>> rows;
  for (size_t i = 0; i < found.inputs.size(); ++i) {
    const SignatureTensor& input = found.inputs[i];
    rows.push_back({input.tensor, TypeText(input), found.has_default[i] ? "has a default" : ""});
  }
  PrintSection("Likely inputs", std::exchange(rows, {}));
  for (const SignatureTensor& output : found.outputs)
    rows.push_back({output.tensor, TypeText(output)});
  PrintSection("Likely outputs", std::move(rows));
}

// The commonest first, in a paragraph.
void PrintOpCounts(const std::map<std::string, int64_t>& ops) {
  constexpr size_t kWidth = 80;
  std::vector<std::pair<int64_t, std::string>> order;
  order.reserve(ops.size());
  for (const auto& [op, count] : ops) order.emplace_back(-count, op);
  std::sort(order.begin(), order.end());
  std::string line = " ";
  for (const auto& entry : order) {
    const std::string item =
        Cat(" ", -entry.first, " ", entry.second, &entry == &order.back() ? "" : ",");
    if (line.size() > 1 && line.size() + item.size() > kWidth) PrintLine(std::exchange(line, " "));
    line += item;
  }
  PrintLine(line);
}

void PrintInspection(const Inspection& found) {
  const Model& model = found.model;
  std::string title = model.format;
  if (!model.tensorflow_version.empty()) title += " from TensorFlow " + model.tensorflow_version;
  if (!model.tags.empty()) title += ", tagged " + Join(model.tags, ",");
  title += ": " + Count(model.graph.nodes.size(), "node");
  if (!model.graph.functions.empty())
    title += ", " + Count(model.graph.functions.size(), "function");
  PrintLine(title);

  for (const auto& [key, signature] : model.signatures) PrintSignature(key, signature);
  if (model.signatures.empty()) PrintLikelyTensors(found);

  std::vector<std::vector<std::string>> weights;
  for (const auto& [noun, size] :
       {std::pair("variable", found.variables), {"constant", found.constants}}) {
    if (size.tensors == 0) continue;
    weights.push_back(
        {Count(size.tensors, noun), Count(size.elements, "element"), FormatBytes(size.bytes)});
  }
  PrintSection("Weights", std::move(weights));

  PrintLine();
  PrintLine("Ops");
  PrintOpCounts(found.ops);
  if (found.unknown_ops.empty()) return;
  PrintLine();
  PrintLine("Ops that thaw lacks, which stop only a run that needs them");
  PrintLine("  " + Join(found.unknown_ops, ", "));
}

class InspectCommand : public Subcommand {
 public:
  std::string name() const override { return "inspect"; }
  std::string help() const override { return "Show a model's inputs, outputs, weights and ops"; }

  std::vector<Flag> Flags() override {
    std::vector<Flag> flags = {{"--json", &json_, "", "Print JSON"}};
    model_.AddTo(flags);
    return flags;
  }

  Status Run() override {
    THAW_ASSIGN_OR_RETURN(const auto model, model_.Load());
    THAW_ASSIGN_OR_RETURN(const auto registry, CurrentRegistry());
    THAW_ASSIGN_OR_RETURN(const Inspection found, Inspect(*model, *registry));
    json_ ? PrintJson(InspectionJson(found)) : PrintInspection(found);
    return OkStatus();
  }

 private:
  ModelFlags model_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Subcommand> MakeInspectCommand() { return std::make_unique<InspectCommand>(); }

}  // namespace thaw::impl
