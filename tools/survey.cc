#include "tools/survey.h"

#include <algorithm>
#include <limits>
#include <unordered_map>
#include <unordered_set>

#include "absl/strings/ascii.h"
#include "core/io/checkpoint.h"
#include "runtime/restore.h"

namespace thaw::impl {
namespace {

using NodeList = std::vector<const NodeDef*>;

template <typename Visit>
void ForEachNodeDef(const GraphDef& graph, const Visit& visit) {
  for (const NodeDef& node : graph.nodes) visit(node);
  for (const auto& [name, function] : graph.functions) {
    for (const NodeDef& node : function.nodes) visit(node);
  }
}

bool IsInScope(const NodeDef& node, std::initializer_list<std::string_view> scopes) {
  const std::string path = "/" + node.name;
  return std::any_of(scopes.begin(), scopes.end(),
                     [&](std::string_view scope) { return path.find(scope) != std::string::npos; });
}

// What training and logging put on top of a model, by the names that TensorFlow's Python gives.
bool IsScaffolding(const NodeDef& node) {
  return IsInScope(node, {"/gradients/", "/gradients_", "/save/", "/save_"}) ||
         node.op.ends_with("Summary");
}

// Loops and conditionals have these whether or not anything reads them.
bool IsLeftOver(const NodeDef& node) {
  return node.op == "Exit" || node.op == "Switch" ||
         IsInScope(node, {"/switch_t", "/switch_f", "/pred_id"});
}

bool IsNamedAsOutput(const NodeDef& node) {
  const std::string name = absl::AsciiStrToLower(node.name);
  return name.find('/') == std::string::npos && name.ends_with("output");
}

// Who reads the elements of each node of the main graph, scaffolding aside.
class Readers {
 public:
  Readers(const GraphDef& graph, const Registry& registry) {
    for (const NodeDef& node : graph.nodes) {
      const OpSchema* op = registry.FindOp(node.op);
      if (IsScaffolding(node) || (op != nullptr && op->Is(kShapeOnly))) continue;
      for (const std::string& input : node.inputs) {
        const TensorName source = TensorName::Parse(input);
        NodeList& readers = readers_[source.node];
        if (!source.is_control) readers.push_back(&node);
      }
    }
  }

  // Also true for a node that another only waits for.
  bool Has(const NodeDef& node) const { return readers_.contains(node.name); }

  std::unordered_set<const NodeDef*> Downstream(NodeList pending) const {
    std::unordered_set<const NodeDef*> reached;
    while (!pending.empty()) {
      const auto found = readers_.find(pending.back()->name);
      pending.pop_back();
      if (found == readers_.end()) continue;
      for (const NodeDef* reader : found->second) {
        if (reached.insert(reader).second) pending.push_back(reader);
      }
    }
    return reached;
  }

 private:
  std::unordered_map<std::string_view, NodeList> readers_;
};

// How many outputs are worth fetching: one for an op that thaw does not know.
int CountResults(const NodeDef& node, const Registry& registry) {
  const OpSchema* op = registry.FindOp(node.op);
  if (op == nullptr) return 1;
  if (op->Is(kWritesState)) return 0;
  const StatusOr<OpCall> call = Catching([&] { return BindCall(*op, node.name, node.attrs); });
  if (!call.ok()) return op->outputs.empty() ? 0 : 1;
  const std::vector<DType>& types = call->output_types;
  const auto is_handle = [](DType dtype) { return kHandles.contains(dtype); };
  return std::find_if(types.begin(), types.end(), is_handle) - types.begin();
}

// Keeps the nodes that pass, unless none does.
template <typename Test>
void Prefer(NodeList& nodes, const Test& test) {
  if (std::any_of(nodes.begin(), nodes.end(), test)) std::erase_if(nodes, std::not_fn(test));
}

int64_t SaturatingAdd(int64_t a, int64_t b) {
  return a + std::min(b, std::numeric_limits<int64_t>::max() - a);
}

// Null unless the node has a single value of that kind under `name`.
const Attr* FindSingleAttr(const NodeDef& node, std::string_view name, AttrKind kind) {
  const Attr* attr = node.attrs.Find(name);
  return attr != nullptr && attr->kind() == kind && !attr->is_list() ? attr : nullptr;
}

}  // namespace

NodeList LikelyInputs(const Model& model) {
  std::unordered_set<std::string_view> internal = {"saver_filename", "save/filename", "save/Const"};
  if (model.saver) internal.insert(TensorName::Parse(model.saver->filename_tensor).node);
  for (const Asset& asset : model.assets) internal.insert(TensorName::Parse(asset.tensor).node);
  NodeList inputs;
  for (const NodeDef& node : model.graph.nodes) {
    if (node.op.starts_with("Placeholder") && !internal.contains(node.name))
      inputs.push_back(&node);
  }
  return inputs;
}

std::vector<std::string> LikelyOutputs(const Model& model, const Registry& registry) {
  const Readers readers(model.graph, registry);
  NodeList ends;
  for (const NodeDef& node : model.graph.nodes) {
    const bool is_end = !readers.Has(node) || IsNamedAsOutput(node);
    if (is_end && !IsScaffolding(node) && CountResults(node, registry) > 0) ends.push_back(&node);
  }
  const auto computed = readers.Downstream(LikelyInputs(model));
  Prefer(ends, [&](const NodeDef* node) { return computed.contains(node); });
  Prefer(ends, [](const NodeDef* node) { return !IsLeftOver(*node); });
  Prefer(ends, [](const NodeDef* node) { return !node->inputs.empty(); });

  std::vector<std::string> outputs;
  for (const NodeDef* node : ends) {
    const int count = CountResults(*node, registry);
    for (int port = 0; port < count; ++port) outputs.push_back(Cat(node->name, ":", port));
  }
  return outputs;
}

std::map<std::string, int64_t> CountOps(const GraphDef& graph) {
  std::map<std::string, int64_t> counts;
  ForEachNodeDef(graph, [&](const NodeDef& node) {
    if (!graph.functions.contains(node.op)) ++counts[node.op];
  });
  return counts;
}

void WeightSize::Add(DType dtype, const Shape& shape) {
  if (!kPlain.contains(dtype)) return;
  ++tensors;
  elements = SaturatingAdd(elements, shape.num_elements());
  const Shape factors = {shape.num_elements(), static_cast<int64_t>(SizeOf(dtype))};
  bytes = SaturatingAdd(bytes, factors.num_elements());
}

WeightSize SizeOfConstants(const GraphDef& graph) {
  WeightSize size;
  ForEachNodeDef(graph, [&](const NodeDef& node) {
    const Attr* value = FindSingleAttr(node, "value", AttrKind::kTensor);
    if (value != nullptr) size.Add(value->get<Tensor>().dtype(), value->get<Tensor>().shape());
  });
  return size;
}

StatusOr<WeightSize> SizeOfVariables(const Model& model) {
  WeightSize size;
  if (!model.checkpoint.empty()) {
    FileAccess own;
    own.Allow(model.folder);
    const StatusOr<Checkpoint> checkpoint = OpenOwnWeights(model, own);
    // Where links lead out of the folder, what the graph declares has to do.
    if (!absl::IsPermissionDenied(checkpoint.status())) {
      THAW_RETURN_IF_ERROR(checkpoint.status());
      for (const auto& [key, entry] : checkpoint->entries()) size.Add(entry.dtype, entry.shape);
      return size;
    }
  }
  for (const NodeDef& node : model.graph.nodes) {
    if (node.op != "VarHandleOp" && node.op != "VariableV2" && node.op != "Variable") continue;
    const Attr* dtype = FindSingleAttr(node, "dtype", AttrKind::kType);
    const Attr* shape = FindSingleAttr(node, "shape", AttrKind::kShape);
    if (dtype == nullptr || shape == nullptr) continue;
    const auto& declared = shape->get<PartialShape>();
    size.Add(dtype->get<DType>(), declared.is_complete() ? declared.dims() : Shape{0});
  }
  return size;
}

}  // namespace thaw::impl
