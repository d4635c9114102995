// A graph does not say which tensors are gradients. But between a gradient and the write of its
// variable there is only elementwise arithmetic, with norms and tests that are computed from
// gradients alone. So this walks back from each write through such arithmetic and marks what it
// meets. A marked value crosses if it still depends on this rank's data once those before it have.
#include "runtime/training/crossings.h"

#include <algorithm>
#include <initializer_list>
#include <map>
#include <string_view>
#include <utility>

namespace thaw::impl {
namespace {

using CrossingKind = Crossing::Kind;
using ValueKey = std::pair<int, int>;

ValueKey KeyOf(Value value) { return {value.node->id, value.port}; }

bool IsAnyOf(const Node& node, std::initializer_list<std::string_view> ops) {
  return std::ranges::find(ops, node.call.op->name) != ops.end();
}

bool NameHas(const Node& node, std::string_view part) {
  return node.call.op->name.find(part) != std::string::npos;
}

bool Reshapes(const Node& node) {
  return IsAnyOf(node, {"Reshape", "Squeeze", "ExpandDims", "Transpose"});
}

bool AddsTerms(const Node& node) {
  return node.Is(kForwards) || IsAnyOf(node, {"Add", "AddV2", "AddN", "Sub", "Neg", "Cast"});
}

bool IsElementwise(const Node& node) {
  return AddsTerms(node) ||
         IsAnyOf(node,
                 {"Abs",       "CheckNumerics", "ClipByValue",  "Div",       "DivNoNan",
                  "Equal",     "Greater",       "GreaterEqual", "Inv",       "IsFinite",
                  "IsInf",     "IsNan",         "Less",         "LessEqual", "LogicalNot",
                  "LogicalOr", "Maximum",       "Minimum",      "Mul",       "MulNoNan",
                  "Pow",       "RealDiv",       "Reciprocal",   "Rsqrt",     "Select",
                  "SelectV2",  "Sign",          "Sqrt",         "Square",    "SquaredDifference",
                  "ZerosLike", "OnesLike"});
}

Value SourceOf(Value value) {
  while (value.node->Is(kForwards)) value = value.node->inputs[value.port];
  return value;
}

class CrossingFinder {
 public:
  CrossingFinder(const Graph& graph, const std::set<const Node*>& common_feeds,
                 const std::set<const Node*>& scalar_feeds)
      : graph_(graph), scalar_feeds_(scalar_feeds), consumers_(graph), facts_(graph.id_limit()) {
    for (const Node* node : graph.nodes()) {
      const bool makes_data =
          node->Is(kStateful) && !node->Is(kReadsState) && !node->Is(kSideEffect);
      facts_[node->id].stays_own = makes_data || node->loop != nullptr ||
                                   (node->Is("_Feed") && !common_feeds.contains(node));
      for (const Value& input : node->inputs) ++reads_[KeyOf(input)];
    }
    FindOwnNodes();
    for (const Node* node : graph.nodes()) {
      facts_[node->id].depends_on_data = facts_[node->id].is_own;
      facts_[node->id].is_linear = IsLinear(*node);
    }
  }

  StepCrossings Find() {
    for (const Node* node : graph_.nodes()) MarkInputsOfWrite(*node);
    do {
      FindOwnNodes();
    } while (KeepSourcesOfOwnNodes());

    StepCrossings found;
    std::map<ValueKey, size_t> places;
    const std::set<const Node*> fetches(graph_.fetches.begin(), graph_.fetches.end());
    for (Node* node : graph_.nodes()) {
      if (facts_[node->id].is_own && node->Is(kWritesState)) found.own_writes.push_back(node);
      if (facts_[node->id].is_own || fetches.contains(node)) continue;
      for (const Value& input : node->inputs) {
        if (!Crosses(input)) continue;
        const auto [place, is_new] = places.try_emplace(KeyOf(input), found.crossings.size());
        if (is_new) found.crossings.push_back({input, marks_.at(KeyOf(input))});
        found.crossings[place->second].readers.push_back(node);
      }
    }
    return found;
  }

 private:
  struct Facts {
    bool stays_own = false;  // Whatever crosses before it.
    bool is_own = false;     // It works on what only this rank has.
    bool has_own_guard = false;
    bool depends_on_data = false;  // It would be own if nothing crossed.
    // A sum of terms that nothing else reads. It can cross in their place, for fewer bytes.
    bool is_linear = false;
  };

  // What a write gives is its variable, which each rank takes for common.
  bool IsFromData(Value value) const {
    return facts_[value.node->id].depends_on_data && !value.node->Is(kWritesState);
  }

  bool Crosses(Value value) const {
    const Facts& facts = facts_[value.node->id];
    return facts.is_own && !facts.has_own_guard && value.node->loop == nullptr &&
           marks_.contains(KeyOf(value));
  }

  void FindOwnNodes() {
    for (const Node* node : graph_.nodes()) {
      Facts& facts = facts_[node->id];
      facts.has_own_guard = std::ranges::any_of(
          node->guard, [&](const Condition& test) { return facts_[test.selector->id].is_own; });
      facts.is_own = facts.stays_own || facts.has_own_guard ||
                     std::ranges::any_of(node->inputs, [&](Value input) {
                       return facts_[input.node->id].is_own && !input.node->Is(kWritesState) &&
                              !Crosses(input);
                     });
    }
  }

  // The forward and the backward pass must go on reading this rank's values.
  bool KeepSourcesOfOwnNodes() {
    bool changed = false;
    for (const Node* node : std::vector(graph_.nodes().rbegin(), graph_.nodes().rend())) {
      Facts& facts = facts_[node->id];
      if (facts.is_own || !facts.depends_on_data || node->Is(kWritesState)) continue;
      facts.stays_own = std::ranges::any_of(consumers_.Of(*node), [&](const Node* reader) {
        return facts_[reader->id].is_own && !reader->Is(kWritesState);
      });
      facts.is_own = facts.stays_own;
      changed = changed || facts.stays_own;
    }
    return changed;
  }

  bool SumsRows(const Node& node) const {
    return node.Is("UnsortedSegmentSum") && node.loop == nullptr && IsFromData(node.inputs[0]) &&
           IsFromData(node.inputs[1]) && kFloats.contains(node.inputs[0].dtype());
  }

  bool IsArithmetic(const Node& node) const {
    if (node.loop != nullptr || (!IsElementwise(node) && !Reshapes(node))) return false;
    return std::ranges::all_of(node.inputs, [&](Value input) {
      return !IsFromData(input) || (kFloats | DType::kBool).contains(input.dtype());
    });
  }

  bool IsLinear(const Node& node) const {
    if (!IsArithmetic(node)) return false;
    const auto is_from_data = [&](Value input) { return IsFromData(input); };
    const bool scales = std::ranges::count_if(node.inputs, is_from_data) == 1 &&
                        (node.Is("Mul") || (node.Is("RealDiv") && IsFromData(node.inputs[0])));
    if (!scales && !AddsTerms(node) && !Reshapes(node)) return false;
    return std::ranges::all_of(node.inputs, [&](Value input) {
      return !IsFromData(input) || (reads_.at(KeyOf(input)) == 1 &&
                                    (facts_[input.node->id].is_linear ||
                                     (!IsArithmetic(*input.node) && !SumsRows(*input.node))));
    });
  }

  // True for a moving average or a step of descent, and false for a recurrent layer's state, whose
  // old value is gone or has been scaled by the data.
  bool BuildsOnOldValue(const Node& assignment) const {
    const Value variable = SourceOf(assignment.inputs[0]);
    std::vector<const Node*> pending = {assignment.inputs[1].node};
    std::set<const Node*> seen;
    while (!pending.empty()) {
      const Node& node = *pending.back();
      pending.pop_back();
      if (node.Is(kReadsVariable) && SourceOf(node.inputs[0]) == variable) return true;
      if (!IsElementwise(node) || !seen.insert(&node).second) continue;
      const bool gates = facts_[node.id].depends_on_data && !AddsTerms(node);
      for (const Value& input : node.inputs) {
        if (!gates || IsFromData(input)) pending.push_back(input.node);
      }
    }
    return false;
  }

  void MarkInputsOfWrite(const Node& node) {
    if (!node.Is(kWritesState) || !facts_[node.id].depends_on_data || node.inputs.size() < 2)
      return;
    if (!AppliesGradient(node) && !NameHas(node, "AssignAdd") && !NameHas(node, "AssignSub") &&
        !(IsAnyOf(node, {"Assign", "AssignVariableOp"}) && BuildsOnOldValue(node))) {
      return;
    }
    const auto name_of = [&](int input) { return node.call.input_arg(input).name; };
    bool is_sparse = false;
    for (int i = 0; i < std::ssize(node.inputs); ++i) {
      if (name_of(i) != "indices" || !IsFromData(node.inputs[i])) continue;
      is_sparse = true;
      MarkIndices(node.inputs[i]);
    }
    for (int i = 0; i < std::ssize(node.inputs); ++i) {
      const bool has_rows = is_sparse && (name_of(i) == "grad" || name_of(i) == "updates");
      has_rows ? MarkRows(node.inputs[i]) : MarkDense(node.inputs[i]);
    }
  }

  // Repeated rows are summed after they have crossed, as the ranks may have rows in common.
  void MarkIndices(Value value) {
    while (IsFromData(value) && value.node->loop == nullptr) {
      const Node& node = *value.node;
      if (!node.Is("Unique") || value.port == 0) marks_[KeyOf(value)] = CrossingKind::kIndices;
      if (!node.Is(kForwards) && !IsAnyOf(node, {"Unique", "Cast"})) return;
      value = node.inputs[node.Is(kForwards) ? value.port : 0];
    }
  }

  // Arithmetic on rows may as well be that of the backward pass, which must not see other ranks'
  // rows. It is the optimiser's only behind the node that flattens a gradient into rows.
  void MarkRows(Value last) {
    if (!IsFromData(last) || !kFloats.contains(last.dtype())) return;
    marks_.try_emplace(KeyOf(last), CrossingKind::kRows);
    for (std::vector<Value> pending = {last}; !pending.empty();) {
      const Value value = pending.back();
      const Node& node = *value.node;
      pending.pop_back();
      if (!IsFromData(value) || !seen_as_rows_.insert(KeyOf(value)).second) continue;
      if (IsAnyOf(node, {"Reshape", "ConcatV2", "_UniqueRows"})) {
        marks_.try_emplace(KeyOf(value), CrossingKind::kRows);
      } else if (scalar_feeds_.contains(&node)) {
        MarkDense(value);
      } else if (SumsRows(node)) {
        MarkIndices(node.inputs[1]);
        marks_.try_emplace(KeyOf(node.inputs[0]), CrossingKind::kRows);
        pending.push_back(node.inputs[0]);
      } else if (IsArithmetic(node) && !Reshapes(node)) {
        pending.insert(pending.end(), node.inputs.begin(), node.inputs.end());
      }
    }
  }

  void MarkDense(Value last) {
    for (std::vector<Value> pending = {last}; !pending.empty();) {
      const Value value = pending.back();
      const Node& node = *value.node;
      pending.pop_back();
      if (!IsFromData(value) || !seen_as_dense_.insert(KeyOf(value)).second) continue;
      // A feed that is no scalar is the batch itself.
      if (kFloats.contains(value.dtype()) && (!node.Is("_Feed") || scalar_feeds_.contains(&node))) {
        marks_[KeyOf(value)] = CrossingKind::kMean;
      }
      if (SumsRows(node) && !IsFromData(node.inputs[2])) {  // It makes a sparse gradient dense.
        MarkIndices(node.inputs[1]);
        MarkRows(node.inputs[0]);
      } else if (IsArithmetic(node) && !facts_[node.id].is_linear) {
        pending.insert(pending.end(), node.inputs.begin(), node.inputs.end());
      }
    }
  }

  const Graph& graph_;
  const std::set<const Node*>& scalar_feeds_;
  const Consumers consumers_;
  std::vector<Facts> facts_;  // By id.
  std::map<ValueKey, int> reads_;
  std::map<ValueKey, CrossingKind> marks_;
  std::set<ValueKey> seen_as_dense_;
  std::set<ValueKey> seen_as_rows_;
};

}  // namespace

bool AppliesGradient(const Node& node) {
  return NameHas(node, "Apply") ||
         (NameHas(node, "Scatter") && (NameHas(node, "Add") || NameHas(node, "Sub")));
}

StepCrossings FindCrossings(const Graph& graph, const std::set<const Node*>& common_feeds,
                            const std::set<const Node*>& scalar_feeds) {
  return CrossingFinder(graph, common_feeds, scalar_feeds).Find();
}

}  // namespace thaw::impl
