#include "runtime/export/freeze_scope.h"

#include <algorithm>

namespace thaw::impl {
namespace {

std::string_view ProducerName(std::string_view tensor) {
  return tensor.substr(0, tensor.find(':'));
}

}  // namespace

FreezeScope::FreezeScope(const GraphDef& graph, const Registry& registry,
                         const FunctionDef* function)
    : graph_(graph),
      registry_(registry),
      is_function_(function != nullptr),
      nodes_(is_function_ ? function->nodes : graph.nodes),
      lookup_(nodes_),
      names_(nodes_) {}

std::vector<size_t> FreezeScope::Order() const {
  std::vector<std::vector<size_t>> readers(nodes_.size());
  std::vector<int> waiting(nodes_.size());
  std::vector<size_t> order;
  for (size_t i = 0; i < nodes_.size(); ++i) {
    for (const std::string& input : nodes_[i].inputs) {
      const NodeDef* source = lookup_.Find(input);
      if (source == nullptr || source->op.ends_with("NextIteration")) continue;
      readers[source - nodes_.data()].push_back(i);
      ++waiting[i];
    }
    if (waiting[i] == 0) order.push_back(i);
  }
  for (size_t done = 0; done < order.size(); ++done) {
    for (const size_t reader : readers[order[done]]) {
      if (--waiting[reader] == 0) order.push_back(reader);
    }
  }
  return order;
}

const OpSchema* FreezeScope::SchemaOf(const NodeDef& node) const {
  if (const OpSchema* op = registry_.FindOp(node.op)) return op;
  const auto function = graph_.functions.find(node.op);
  return function == graph_.functions.end() ? nullptr : &function->second.signature;
}

const Variable* FreezeScope::HandleOf(std::string_view tensor) const {
  const auto found = outputs_.find(ProducerName(tensor));
  if (found == outputs_.end()) return nullptr;
  const TensorName parsed = TensorName::Parse(tensor);
  size_t port = parsed.port.value_or(0);
  const NodeDef* node = lookup_.Find(tensor);
  const OpSchema* schema = node == nullptr ? nullptr : SchemaOf(*node);
  // "node:argument:index". An op that passes handles on has one list of outputs, or no list.
  if (schema != nullptr && parsed.node.size() > found->first.size()) {
    const std::string_view argument = parsed.node.substr(found->first.size() + 1);
    port +=
        std::ranges::find(schema->outputs, argument, &ArgSchema::name) - schema->outputs.begin();
  }
  return port < found->second.size() ? found->second[port] : nullptr;
}

// An op that thaw lacks might write through a reference.
bool FreezeScope::TakesValue(const NodeDef& node, int input) const {
  const OpSchema* schema = SchemaOf(node);
  if (schema == nullptr) return false;
  if (std::ranges::none_of(schema->inputs, &ArgSchema::is_ref)) return true;
  const StatusOr<OpCall> call = BindCall(*schema, node.name, node.attrs);
  return call.ok() && input < call->input_types.size() && !call->input_arg(input).is_ref;
}

Handles FreezeScope::InputsOf(const NodeDef& node) const {
  Handles inputs;
  for (const std::string& input : node.inputs) {
    if (input.starts_with('^')) continue;
    const Variable* variable = HandleOf(input);
    const bool is_read = variable != nullptr && variable->kind() == Variable::Kind::kReference &&
                         TakesValue(node, static_cast<int>(inputs.size()));
    inputs.push_back(is_read ? nullptr : variable);
  }
  return inputs;
}

bool FreezeScope::RewriteRead(NodeDef& node, const Handles& inputs) {
  if (inputs[0] == nullptr) return false;
  const Attr dtype = Attr::Of(inputs[0]->dtype());
  const Attr* batch_dims = node.attrs.Find("batch_dims");
  const int64_t axis = batch_dims == nullptr ? 0 : batch_dims->get<int64_t>();
  if (node.op == "ReadVariableOp") {
    node.op = "Identity";
    node.attrs = {{"T", dtype}};
    reads_.insert(node.name);
  } else if (node.op == "VariableShape") {
    node.op = "Shape";
    node.attrs.Set("T", dtype);
  } else if ((node.op == "ResourceGather" || node.op == "ResourceGatherNd") && axis >= 0 &&
             inputs.size() == 2) {
    node.op = node.op == "ResourceGather" ? "Gather" : "GatherNd";
    node.attrs = {{"Tparams", dtype}, {"Tindices", node.attrs.Get("Tindices")}};
    if (axis > 0) AddGatherAxis(node, axis);
  } else {
    return false;
  }
  return true;
}

void FreezeScope::AddGatherAxis(NodeDef& gather, int64_t axis) {
  NodeDef& constant = added_.emplace_back(NodeDef{.name = names_.Take(gather.name + "/axis"),
                                                  .op = "Const",
                                                  .attrs = ConstAttrs(Tensor::Scalar(axis))});
  // This puts it in the same TF1 loop.
  if (const NodeDef* indices = lookup_.Input(gather, 1)) constant.inputs = {"^" + indices->name};
  gather.op = "GatherV2";
  gather.inputs.insert(gather.inputs.begin() + 2,
                       constant.name + (is_function_ ? ":output:0" : ""));
  gather.attrs.Set("Taxis", Attr::Of(DType::kInt64));
  gather.attrs.Set("batch_dims", Attr::Int(axis));
}

void FreezeScope::Rename(std::string& tensor) const {
  const std::string_view node = ProducerName(tensor);
  if (is_function_ && reads_.contains(node)) tensor = Cat(node, ":output:0");
}

void FreezeScope::Finish(std::vector<NodeDef>& nodes) const {
  for (NodeDef& node : nodes) {
    for (std::string& input : node.inputs) Rename(input);
  }
  nodes.insert(nodes.end(), added_.begin(), added_.end());
}

}  // namespace thaw::impl
