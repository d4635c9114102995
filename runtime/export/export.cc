#include "runtime/export/export.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "core/io/checkpoint_path.h"
#include "graph/formats/graph_writer.h"
#include "runtime/export/initial_state.h"
#include "runtime/export/prune.h"
#include "runtime/export/weights.h"
#include "runtime/restore.h"
#include "runtime/restore_nodes.h"

namespace thaw::impl {
namespace {

namespace fs = std::filesystem;

bool IsFileOfCheckpoint(const std::string& file, const std::string& checkpoint) {
  const StatusOr<CheckpointPath> found = FindCheckpoint(checkpoint);
  if (checkpoint.empty() || !found.ok()) return false;
  std::error_code error;
  const auto is_file = [&](const std::string& other) { return fs::equivalent(file, other, error); };
  // The name of a data shard is that of the prefix and a suffix.
  const std::string name = fs::canonical(file, error);
  const std::string suffix = name.substr(std::min(name.rfind(".data-"), name.size()));
  return is_file(found->name + ".index") || is_file(found->name + suffix) ||
         std::ranges::any_of(found->v1_shards, is_file);
}

Status CheckExportTarget(const Model& model, const ExportOptions& options) {
  const std::string& out = options.out;
  THAW_REQUIRE(!out.empty(), "the path to write to is empty");
  THAW_REQUIRE(!IsFileOfModel(out, model) && !IsFileOfCheckpoint(out, options.checkpoint), "'", out,
               "' is one of the files that the export reads; choose another name");
  return OkStatus();
}

class Exporter {
 public:
  Exporter(std::shared_ptr<const Model> model, std::shared_ptr<const Registry> registry,
           const ExportOptions& options)
      : options_(options),
        model_(std::make_shared<SharedModel>(std::move(model))),
        session_(model_, std::move(registry), options.session) {}

  StatusOr<ExportResult> Export() {
    THAW_RETURN_IF_ERROR(CheckExportTarget(model(), options_));
    THAW_ASSIGN_OR_RETURN(const Request request, MakeRequest());
    THAW_ASSIGN_OR_RETURN(PrunedGraph pruned,
                          PruneGraph(model().graph, session_.registry(), request));
    NameTensors(pruned);
    GraphDef& graph = pruned.graph;
    THAW_RETURN_IF_ERROR(CheckFunctionsShareNoVariable(graph));

    THAW_RETURN_IF_ERROR(StartSession(session_));
    THAW_ASSIGN_OR_RETURN(const std::vector<GraphVariable> all, GraphVariables(session_));
    THAW_RETURN_IF_ERROR(LoadWeights(graph, all));
    const VariablesByNode variables = VariablesIn(graph, all);
    THAW_RETURN_IF_ERROR(Initialize(request, variables));

    THAW_ASSIGN_OR_RETURN(const KeptVariables kept,
                          FreezeGraph(graph, session_.registry(), variables));
    DropUnusedFunctions(graph);
    THAW_RETURN_IF_ERROR(AddInitializer(graph, variables, kept, *model_, session_, result_));
    THAW_RETURN_IF_ERROR(WriteGraphDef(graph, options_.out));
    result_.nodes = static_cast<int>(graph.nodes.size());
    return result_;
  }

 private:
  const Model& model() const { return session_.model(); }

  StatusOr<Request> MakeRequest() {
    std::set<std::string> feeds;
    for (const std::string& feed : options_.feeds) {
      feeds.insert(result_.inputs[feed] = FullTensorName(feed));
    }
    for (const std::string& fetch : options_.fetches) result_.outputs[fetch] = fetch;
    Request request;
    if (const Signature* signature = options_.signature) {
      const NodeLookup nodes(model().graph.nodes);
      for (const auto& [key, input] : signature->inputs) {
        result_.inputs.emplace(key, input.tensor);
        const NodeDef* node = nodes.Find(input.tensor);
        if (node != nullptr && node->op == "PlaceholderWithDefault") {
          request.fetches.push_back(input.tensor);  // It keeps its default.
        } else {
          feeds.insert(FullTensorName(input.tensor));
        }
      }
      for (const auto& [key, output] : signature->outputs) {
        result_.outputs.emplace(key, output.tensor);
      }
    }
    THAW_REQUIRE(!result_.outputs.empty(), "the signature has no outputs");
    for (const auto& [label, tensor] : result_.outputs) request.fetches.push_back(tensor);
    request.feeds = {feeds.begin(), feeds.end()};
    return request;
  }

  void NameTensors(const PrunedGraph& pruned) {
    std::set<std::string> listed;
    for (auto& [label, tensor] : result_.inputs) listed.insert(tensor = pruned.NameOf(tensor));
    for (auto& [label, tensor] : result_.outputs) tensor = pruned.NameOf(tensor);
    for (const NodeDef& node : pruned.graph.nodes) {
      const std::string tensor = node.name + ":0";
      if (node.op.starts_with("Placeholder") && !listed.contains(tensor)) {
        result_.inputs.emplace(tensor, tensor);
      }
    }
  }

  // No edge would lead from such a node to the variable's value.
  Status CheckFunctionsShareNoVariable(const GraphDef& graph) const {
    std::set<std::string_view> names;
    for (const NodeDef& node : model().graph.nodes) {
      if (IsVariableNode(node)) names.insert(SharedNameOf(node));
    }
    for (const auto& [name, function] : graph.functions) {
      for (const NodeDef& node : function.nodes) {
        if (!IsVariableNode(node) || !names.contains(SharedNameOf(node))) continue;
        return Unimplemented("function '", name, "' opens the variable '", SharedNameOf(node),
                             "' by its name, so that cannot be frozen");
      }
    }
    return OkStatus();
  }

  Status LoadWeights(GraphDef& graph, const std::vector<GraphVariable>& variables) {
    const bool is_given = !options_.checkpoint.empty();
    if (!is_given && (model().checkpoint.empty() || variables.empty())) return OkStatus();
    const FileAccess& files = session_.state().files();
    THAW_ASSIGN_OR_RETURN(
        const Checkpoint checkpoint,
        is_given ? Checkpoint::Open(options_.checkpoint, &files) : OpenOwnWeights(model(), files));
    const bool restores =
        !variables.empty() || ReadSaverLayout(model(), session_.registry()).does_more;
    if (is_given && restores) THAW_RETURN_IF_ERROR(RestoreCheckpoint(session_, checkpoint));
    THAW_ASSIGN_OR_RETURN(const auto weights,
                          ExportedWeights::Match(checkpoint, session_, variables));
    if (is_given) {
      THAW_ASSIGN_OR_RETURN(const int replaced, weights.ReplaceConstants(graph));
      THAW_REQUIRE(restores || replaced > 0,
                   "the graph has no variables, and the checkpoint names none of its constants");
    }
    Warn("the exported graph does not use", "tensor", "of the checkpoint", weights.UnusedBy(graph));
    return OkStatus();
  }

  static VariablesByNode VariablesIn(const GraphDef& graph, const std::vector<GraphVariable>& all) {
    const NodeLookup nodes(graph.nodes);
    VariablesByNode variables;
    for (const GraphVariable& each : all) {
      const NodeDef* node = nodes.Find(each.node->name);
      if (node != nullptr && IsVariableNode(*node)) variables[node->name] = each.variable.get();
    }
    return variables;
  }

  Status Initialize(const Request& request, const VariablesByNode& variables) {
    std::vector<std::string> unset;
    for (const auto& [node, variable] : variables) {
      if (!variable->is_initialized()) unset.push_back(node);
    }
    Warn("the initialisers, not a checkpoint, set", "variable", "", unset);
    return RunInitializers(session_, request);
  }

  void Warn(std::string_view before, std::string_view noun, std::string_view after,
            std::vector<std::string> names) {
    constexpr size_t kMostNames = 10;
    const size_t count = names.size();
    if (count == 0) return;
    if (count > kMostNames) names.resize(kMostNames);
    result_.warnings.push_back(Cat(before, " ", Trim(Cat(Count(count, noun), " ", after)), ": ",
                                   Join(names, ", "), count > kMostNames ? ", ..." : ""));
  }

  const ExportOptions& options_;
  const std::shared_ptr<SharedModel> model_;
  Session session_;
  ExportResult result_;
};

}  // namespace

bool IsFileOfModel(const std::string& path, const Model& model) {
  std::error_code error;
  const auto is_it = [&](const std::string& input) { return fs::equivalent(path, input, error); };
  return is_it(model.file) || std::ranges::any_of(model.assets, is_it, &Asset::path) ||
         IsFileOfCheckpoint(path, model.checkpoint);
}

StatusOr<ExportResult> ExportGraph(std::shared_ptr<const Model> model,
                                   std::shared_ptr<const Registry> registry,
                                   const ExportOptions& options) {
  return Catching(
      [&] { return Exporter(std::move(model), std::move(registry), options).Export(); });
}

}  // namespace thaw::impl
