#include "runtime/export/prune.h"

#include <algorithm>
#include <set>

#include "graph/extract.h"
#include "graph/shape_inference.h"
#include "runtime/export/node_names.h"
#include "runtime/restore_nodes.h"

namespace thaw::impl {
namespace {

void AddCallees(const Attrs& attrs, std::vector<std::string>& names) {
  for (const auto& [key, attr] : attrs) {
    if (attr.kind() != AttrKind::kFunction) continue;
    for (const FunctionRef& callee :
         attr.is_list() ? attr.list<FunctionRef>() : std::vector{attr.get<FunctionRef>()}) {
      names.push_back(callee.name);
      AddCallees(callee.attrs, names);
    }
  }
}

void AddCallees(const std::vector<NodeDef>& nodes, std::vector<std::string>& names) {
  for (const NodeDef& node : nodes) {
    names.push_back(node.op);
    AddCallees(node.attrs, names);
  }
}

Status MakePortable(std::vector<NodeDef>& nodes) {
  for (NodeDef& node : nodes) {
    if (node.op == "ThawGradient") {
      return Unimplemented("node '", node.name,
                           "' is a gradient that thaw added, which TensorFlow cannot import");
    }
    node.device.clear();
    for (const char* hint : {"_class", "_output_shapes", "_read_only_resource_inputs"}) {
      node.attrs.Erase(hint);
    }
  }
  return OkStatus();
}

// A tensor that was no placeholder had the batch size of whatever came before it.
NodeDef PlaceholderFor(const NodeDef& source, std::string name, DType dtype, PartialShape shape) {
  if (!source.op.starts_with("Placeholder") && shape.rank() > 0) {
    Shape dims = shape.dims();
    dims[0] = kUnknown;
    shape = dims;
  }
  return {.name = std::move(name),
          .op = "Placeholder",
          .attrs = {{"dtype", Attr::Of(dtype)}, {"shape", Attr::Of(shape)}}};
}

}  // namespace

std::string FullTensorName(std::string_view tensor) {
  const TensorName parsed = TensorName::Parse(tensor);
  return Cat(parsed.node, ":", parsed.port.value_or(0));
}

std::string PrunedGraph::NameOf(const std::string& tensor) const {
  const std::string name = FullTensorName(tensor);
  const auto fed = placeholders.find(name);
  return fed == placeholders.end() ? name : fed->second + ":0";
}

StatusOr<PrunedGraph> PruneGraph(const GraphDef& source, const Registry& registry,
                                 const Request& request) {
  // This checks every name, and knows the dtypes of feeds even where their ops are unknown.
  THAW_ASSIGN_OR_RETURN(const Graph checked,
                        Extract(source, NodeIndex(source.nodes), registry, request));
  const NodeLookup nodes(source.nodes);
  std::vector<const NodeDef*> needed = nodes.NeededBy(request);
  std::ranges::sort(needed);  // Into the order of the file.

  PrunedGraph pruned{.graph = {.functions = source.functions,
                               .gradient_functions = source.gradient_functions,
                               .producer = source.producer}};
  NodeNames names(source.nodes);
  const std::vector<TensorType> types = InferTypes(source, registry, request.feeds);
  for (size_t i = 0; i < request.feeds.size(); ++i) {
    const std::string& feed = request.feeds[i];
    const NodeDef* node = nodes.Find(feed);
    const DType dtype = checked.feeds[i]->output().dtype();
    THAW_REQUIRE(dtype != DType::kInvalid, "cannot feed '", feed, "': nothing tells its dtype");
    const int port = TensorName::Parse(feed).port.value_or(0);
    const bool replaces_node = port == 0 && !std::ranges::binary_search(needed, node);
    const std::string name = replaces_node ? node->name : names.Take(Cat(node->name, "_", port));
    pruned.graph.nodes.push_back(PlaceholderFor(*node, name, dtype, types[i].shape));
    pruned.placeholders[FullTensorName(feed)] = name;
  }
  for (const NodeDef* node : needed) {
    for (std::string& input : pruned.graph.nodes.emplace_back(*node).inputs) {
      const auto fed = pruned.placeholders.find(FullTensorName(input));
      if (fed != pruned.placeholders.end() && !input.starts_with('^')) input = fed->second;
    }
  }

  DropUnusedFunctions(pruned.graph);
  THAW_RETURN_IF_ERROR(MakePortable(pruned.graph.nodes));
  for (auto& [name, function] : pruned.graph.functions) {
    function.attrs = {};  // Hints, which name shapes of arguments and functions that are gone.
    THAW_RETURN_IF_ERROR(MakePortable(function.nodes));
  }
  return pruned;
}

void DropUnusedFunctions(GraphDef& graph) {
  std::set<std::string> used;
  std::vector<std::string> pending;
  AddCallees(graph.nodes, pending);
  while (!pending.empty()) {
    const auto function = graph.functions.find(pending.back());
    pending.pop_back();
    if (function == graph.functions.end() || !used.insert(function->first).second) continue;
    AddCallees(function->second.nodes, pending);
    const auto gradient = graph.gradient_functions.find(function->first);
    if (gradient != graph.gradient_functions.end()) pending.push_back(gradient->second);
  }
  const auto is_unused = [&](const auto& entry) { return !used.contains(entry.first); };
  std::erase_if(graph.functions, is_unused);
  std::erase_if(graph.gradient_functions, is_unused);
}

}  // namespace thaw::impl
