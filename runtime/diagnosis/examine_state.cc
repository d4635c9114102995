// Does each variable and table get a value, and is anything left in training mode?
#include <algorithm>

#include "absl/strings/ascii.h"
#include "core/convert.h"
#include "graph/extract.h"
#include "runtime/diagnosis/examination.h"
#include "runtime/restore_nodes.h"

namespace thaw::impl {
namespace {

NodeDef Outline(const Node& node) { return {.name = node.name(), .op = node.source_op}; }

bool HoldsState(const Node& node) {
  return node.Is(node.source_op) && (IsVariableNode(Outline(node)) || IsFixedTable(Outline(node)));
}

std::string StateName(const Node& holder) {
  const std::string& shared = holder.attrs().String("shared_name");
  return shared.empty() ? holder.name() : shared;
}

bool PassesOn(const Node& node) {
  return node.defect.ok() && !node.inputs.empty() &&
         (node.Is(kForwards) ||
          (node.Is(kHandledByExecutor) && !node.Is("_Fetch") && !node.Is("_Hold")));
}

// Looks back through identities and control flow, and passes each of those only once.
class ValueSources {
 public:
  const Node& Of(Value value) {
    std::vector<const Node**> passed;
    const Node* source = value.node;
    while (PassesOn(*source)) {
      const auto [entry, is_new] = sources_.try_emplace({source, value.port}, source);
      if (!is_new) {
        source = entry->second;
        break;
      }
      passed.push_back(&entry->second);
      const auto& inputs = source->inputs;
      value = inputs[source->Is(kForwards) && value.port < std::ssize(inputs) ? value.port : 0];
      source = value.node;
    }
    for (const Node** each : passed) *each = source;
    return *source;
  }

 private:
  std::map<std::pair<const Node*, int>, const Node*> sources_;
};

enum class Setter : uint8_t { kNone, kSaver, kInitializer };

Setter AsSetter(const Node& node, size_t input, ValueSources& sources) {
  const std::string& op = node.source_op;
  if (!node.defect.ok()) return Setter::kInitializer;  // An unknown op may do anything.
  if (input != 0 || !node.Is(op)) return Setter::kNone;
  if (op.starts_with("InitializeTable") || op.starts_with("LookupTableImport")) {
    return Setter::kInitializer;
  }
  if (!IsAssignNode(Outline(node))) return Setter::kNone;
  const bool restores = sources.Of(node.inputs[1]).source_op.starts_with("Restore");
  return restores ? Setter::kSaver : Setter::kInitializer;
}

std::map<std::string, Setter> FindSetters(const Graph& graph) {
  std::map<std::string, Setter> setters;
  ValueSources sources;
  for (const Node* node : graph.nodes()) {
    for (size_t i = 0; i < node->inputs.size(); ++i) {
      const Setter setter = AsSetter(*node, i, sources);
      if (setter == Setter::kNone) continue;
      const Node& holder = sources.Of(node->inputs[i]);
      if (!HoldsState(holder)) continue;
      Setter& best = setters[StateName(holder)];
      best = std::max(best, setter);
    }
  }
  return setters;
}

Finding ExplainUnset(const Node& holder, Setter setter) {
  Finding finding{.cause = Cause::kUninitialized, .is_error = setter == Setter::kNone};
  if (IsFixedTable(Outline(holder))) {
    finding.summary = "tables are never initialised";
    finding.why =
        "No node of the graph fills them. Freezing drops an initialiser that is no output.";
    finding.advice = "Export again, keeping 'init_all_tables', or with thaw export.";
    return finding;
  }
  finding.summary =
      finding.is_error ? "variables are never initialised" : "variables need a checkpoint";
  finding.why = finding.is_error ? "They are read, but no node of the graph gives them a value."
                                 : "They have no initialiser, and only a saver sets them.";
  finding.advice = "Restore them with thaw run --checkpoint, or freeze them with thaw export.";
  return finding;
}

// Nothing unless the value is one number that the graph fixes.
std::optional<double> FixedNumber(const GraphFacts& facts, const Value& value) {
  const Tensor tensor = facts.Of(value).value;
  if (!tensor.has_value() || tensor.size() != 1 || !kFloats.contains(tensor.dtype())) return {};
  return *Convert(tensor, DType::kDouble).data<double>();
}

// Its mask is `uniform >= rate`, and once was `floor(keep + uniform)`.
bool IsDropoutInForce(const Node& uniform, const GraphFacts& facts, const Consumers& consumers) {
  if (absl::AsciiStrToLower(uniform.name()).find("dropout") == std::string::npos) return false;
  const Node* node = &uniform;
  std::optional<double> operand;
  for (int steps = 0; steps < 4 && !consumers.Of(*node).empty(); ++steps) {
    const Node* reader = consumers.Of(*node)[0];
    if (reader->Is("Floor")) return operand && *operand < 1;
    if (reader->inputs.size() != 2) return false;
    operand = FixedNumber(facts, reader->inputs[reader->inputs[0].node == node ? 1 : 0]);
    if (reader->Is("GreaterEqual") || reader->Is("Less")) {
      return operand && *operand > 0 && *operand < 1;
    }
    node = reader;
  }
  return false;
}

bool UpdatesWeights(const JudgedNode& node) {
  return node.op().find("Apply") != std::string::npos || node.op().ends_with("Grad") ||
         node.op().find("Backprop") != std::string::npos || node.op() == "ThawGradient";
}

}  // namespace

void ExamineState(Examination& examination) {
  const JudgedGraph& judged = examination.graph();
  const Graph& graph = judged.graph();
  std::set<const Node*> used;
  ValueSources sources;
  for (const Node* node : graph.nodes()) {
    if (PassesOn(*node) && !node->Is(kForwards)) continue;
    if (node->source_op.ends_with("IsInitializedOp") || node->Is("IsVariableInitialized")) continue;
    for (const Value& input : node->inputs) {
      const Node& holder = sources.Of(input);
      // An Identity reads a reference variable, but only passes a handle on.
      if (HoldsState(holder) && !(PassesOn(*node) && input.dtype() == DType::kResource)) {
        used.insert(&holder);
      }
    }
  }
  if (used.empty()) return;
  const StatusOr<Graph> whole = Extract(judged.source(), judged.index(), examination.registry(),
                                        WholeGraphRequest(judged.source()));
  if (!whole.ok()) return;
  std::map<std::string, Setter> setters = FindSetters(*whole);
  for (const JudgedNode& node : judged.nodes()) {
    if (!used.contains(node.node)) continue;
    if (!examination.model().checkpoint.empty() && IsVariableNode(*node.definition)) continue;
    const Setter setter = setters[StateName(*node.node)];
    if (setter != Setter::kInitializer) examination.Report(ExplainUnset(*node.node, setter), node);
  }
}

void ExamineTrainingMode(Examination& examination) {
  const JudgedGraph& graph = examination.graph();
  const auto trains = [&](const JudgedNode& node) {
    return examination.IsNeeded(node) && UpdatesWeights(node);
  };
  if (std::ranges::any_of(graph.nodes(), trains)) return;
  const Consumers consumers(graph.graph());
  for (const JudgedNode& node : graph.nodes()) {
    if (!node.is_bound() || node.is_conditional || !examination.IsNeeded(node)) continue;
    const bool is_training =
        node.node->call.op->FindAttr("is_training") != nullptr && node.attrs.Bool("is_training");
    Finding finding{.cause = Cause::kTrainingMode,
                    .is_error = false,
                    .advice = "For inference, export the model with training=False."};
    if (is_training && node.op().starts_with("FusedBatchNorm")) {
      finding.summary = "batch norm is in training mode";
      finding.why =
          "It uses the statistics of each batch, so an example's result depends on the others.";
    } else if ((is_training && node.attrs.Has("dropout") && node.attrs.Float("dropout") > 0) ||
               (node.op().find("RandomUniform") != std::string::npos &&
                IsDropoutInForce(*node.node, graph.facts(), consumers))) {
      finding.summary = "dropout is in training mode";
      finding.why = "Its rate is fixed above 0, so results differ from run to run.";
    } else {
      continue;
    }
    examination.Report(std::move(finding), node);
  }
}

}  // namespace thaw::impl
