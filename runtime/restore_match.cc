#include "runtime/restore_match.h"

#include <map>
#include <set>

#include "runtime/restore_nodes.h"

namespace thaw::impl {
namespace {

// Finds keys by the names of variables, with no help from a saver.
class NameMatcher {
 public:
  NameMatcher(const std::vector<GraphVariable>& variables, const Checkpoint& checkpoint)
      : checkpoint_(checkpoint), object_keys_(checkpoint.KeysByVariableName()) {
    for (const GraphVariable& each : variables) by_name_[each.node->name] = each.variable.get();
  }

  std::optional<RestoreMatch> Match(const GraphVariable& each) const {
    for (const std::string& name : {each.node->name, std::string(SharedNameOf(*each.node))}) {
      const auto object = object_keys_.find(name);
      const std::string& key = object == object_keys_.end() ? name : object->second;
      if (checkpoint_.Find(key) != nullptr) return RestoreMatch{each.variable.get(), key};
    }
    return MatchPart(each);
  }

 private:
  // The parts of a partitioned "w" are "w/part_0", "w/part_1" and so on, along one axis.
  std::optional<RestoreMatch> MatchPart(const GraphVariable& each) const {
    constexpr std::string_view kPart = "/part_";
    const std::string& name = each.node->name;
    const std::string key = name.substr(0, name.rfind(kPart));
    const Checkpoint::Entry* entry = checkpoint_.Find(key);
    if (entry == nullptr) return std::nullopt;
    std::optional<TensorSlice> own;
    Shape start = Shape::Filled(entry->shape.rank(), 0);
    for (int i = 0; by_name_.contains(Cat(key, kPart, i)); ++i) {
      const Variable* part = by_name_.at(Cat(key, kPart, i));
      const TensorSlice slice{start, part->declared_shape().dims()};
      if (!slice.FitsIn(entry->shape)) return std::nullopt;
      if (part == each.variable.get()) own = slice;
      for (int axis = 0; axis < start.rank(); ++axis) {
        if (slice.shape[axis] != entry->shape[axis]) start[axis] += slice.shape[axis];
      }
    }
    int split_axes = 0;
    for (int axis = 0; axis < start.rank(); ++axis) {
      if (start[axis] != 0 && (start[axis] != entry->shape[axis] || ++split_axes > 1)) own.reset();
    }
    if (!own) return std::nullopt;
    return RestoreMatch{each.variable.get(), key, SliceSpec{entry->shape, *own}};
  }

  const Checkpoint& checkpoint_;
  std::map<std::string, std::string> object_keys_;
  std::map<std::string, const Variable*> by_name_;
};

// Nothing where the stored tensor suits the variable.
std::optional<std::string> Mismatch(const RestoreMatch& match, const Checkpoint::Entry& entry) {
  const PartialShape wanted = match.spec ? match.spec->whole : match.variable->declared_shape();
  const bool slice_fits =
      !match.spec || match.variable->declared_shape().IsCompatibleWith(match.spec->slice.shape);
  if (entry.dtype == match.variable->dtype() && wanted.IsCompatibleWith(entry.shape) &&
      slice_fits) {
    return std::nullopt;
  }
  return Cat("is ", match.variable->dtype(), slice_fits ? wanted : match.variable->declared_shape(),
             " in the graph, but ", entry.dtype, entry.shape, " in the checkpoint");
}

class MismatchList {
 public:
  explicit MismatchList(const Checkpoint& checkpoint) {
    for (const auto& [key, entry] : checkpoint.entries()) keys_.push_back(key);
  }

  void AddMissing(const NodeDef& node, std::string_view key) {
    constexpr int kMostHints = 20;  // Each one compares with every key.
    Add(node, key, Cat("is missing.", count_ < kMostHints ? DidYouMean(key, keys_) : ""));
    code_ = StatusCode::kNotFound;
  }

  void Add(const NodeDef& node, std::string_view key, std::string_view problem) {
    ++count_;
    lines_ += Cat("\n  '", node.name, "'", key == node.name ? "" : Cat(" (key '", key, "')"), " ",
                  problem);
  }

  Status status() const {
    if (count_ == 0) return OkStatus();
    return {code_, Cat("the checkpoint does not fit ", Count(count_, "variable"), ":", lines_)};
  }

 private:
  std::vector<std::string_view> keys_;
  std::string lines_;
  int count_ = 0;
  StatusCode code_ = StatusCode::kInvalidArgument;
};

StatusOr<RestoreMatch> MatchBinding(const SaverLayout::Binding& binding, Variable* variable) {
  RestoreMatch match{variable, binding.key};
  if (!binding.slice.empty()) {
    THAW_ASSIGN_OR_RETURN(match.spec, ParseSliceSpec(binding.slice));
  }
  return match;
}

}  // namespace

StatusOr<std::vector<GraphVariable>> GraphVariables(Session& session) {
  std::vector<const NodeDef*> nodes;
  for (const NodeDef& node : session.model().graph.nodes) {
    if (IsVariableNode(node) && node.defect.ok()) nodes.push_back(&node);
  }
  THAW_ASSIGN_OR_RETURN(const auto found, VariablesOf(session, nodes));
  std::vector<GraphVariable> variables;
  variables.reserve(nodes.size());
  for (size_t i = 0; i < nodes.size(); ++i) variables.push_back({nodes[i], found[i]});
  return variables;
}

StatusOr<std::vector<RestoreMatch>> MatchVariables(const std::vector<GraphVariable>& variables,
                                                   const SaverLayout& saver,
                                                   const Checkpoint& checkpoint) {
  std::map<const NodeDef*, const Variable*> variable_of;
  for (const GraphVariable& each : variables) variable_of[each.node] = each.variable.get();
  std::map<const Variable*, const SaverLayout::Binding*> bindings;
  for (const SaverLayout::Binding& binding : saver.bindings) {
    const SaverLayout::Binding*& chosen = bindings[variable_of[binding.variable]];
    if (chosen == nullptr || checkpoint.Find(chosen->key) == nullptr) chosen = &binding;
  }

  const NameMatcher names(variables, checkpoint);
  MismatchList problems(checkpoint);
  std::vector<RestoreMatch> matches;
  std::set<const Variable*> seen;
  for (const GraphVariable& each : variables) {
    if (!seen.insert(each.variable.get()).second) continue;
    const SaverLayout::Binding* binding = bindings[each.variable.get()];
    const bool is_required = binding != nullptr || saver.empty();
    std::optional<RestoreMatch> match;
    if (binding != nullptr && checkpoint.Find(binding->key) != nullptr) {
      THAW_ASSIGN_OR_RETURN(match, MatchBinding(*binding, each.variable.get()));
    } else if (is_required || !saver.does_more) {  // A saver that is run has the last word.
      match = names.Match(each);
    }
    if (!match) {
      if (is_required) problems.AddMissing(*each.node, binding ? binding->key : each.node->name);
    } else if (const auto problem = Mismatch(*match, *checkpoint.Find(match->key))) {
      if (is_required) problems.Add(*each.node, match->key, *problem);
    } else {
      matches.push_back(*std::move(match));
    }
  }
  THAW_RETURN_IF_ERROR(problems.status());
  return matches;
}

}  // namespace thaw::impl
