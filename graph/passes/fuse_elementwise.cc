#include "graph/passes/fuse_elementwise.h"

#include <algorithm>
#include <array>
#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "core/convert.h"
#include "graph/passes/product_node.h"
#include "graph/pin.h"
#include "graph/schedule.h"

namespace thaw::impl {
namespace {

constexpr std::string_view kChainOp = "_ElementwiseChain";
// Each operand adds an input, a piece and a step at most, which keeps within the kernel's limit.
constexpr size_t kMostOperands = 42;

bool IsOneAxis(Value value) {
  const Tensor* axis = value.constant();
  return axis != nullptr && axis->size() == 1 && axis->rank() <= 1;
}

bool CanShareNode(const Node& a, const Node& b) { return a.guard == b.guard && HaveSamePin(a, b); }

// The inputs of a member that carry its elements.
std::span<const Value> OperandsOf(const Node& member) {
  return std::span(member.inputs).first(member.Is("Sum") ? 1 : member.inputs.size());
}

// Spells some nodes as the attributes of one.
class ChainWriter {
 public:
  // `members` are in order, and `splits` are read by them alone.
  ChainWriter(const std::vector<Node*>& members, const std::vector<const Node*>& splits)
      : members_(members), splits_(splits) {
    for (const Node* member : members) {
      for (const Value& operand : OperandsOf(*member)) {
        const Value source = IsPiece(operand) ? operand.node->inputs[1] : operand;
        if (IsMember(source.node) || std::ranges::count(values_, source) > 0) continue;
        values_.push_back(source);
      }
    }
    inputs_ = values_;
    for (Node* member : members) AddMember(*member);
  }

  void Replace(Graph& graph, const Consumers& consumers) {
    std::vector<int64_t> results;
    std::vector<int> ports;
    for (Node* member : members_) {
      const std::vector<Node*>& readers = consumers.Of(*member);
      const bool is_result = readers.empty() || !std::ranges::all_of(readers, [&](Node* reader) {
                               return IsMember(reader);
                             });
      // Nothing reads the others, but a node may wait for one.
      ports.push_back(is_result ? static_cast<int>(results.size()) : 0);
      if (is_result) results.push_back(NumberOf(member->output()));
    }
    Node& last = *members_.back();
    Node& chain = *graph.AddLike(last, kChainOp,
                                 {{"N", Attr::Int(std::ssize(inputs_))},
                                  {"M", Attr::Int(std::ssize(results))},
                                  {"ops", Attr::ListOf(ops_)},
                                  {"arguments", Attr::ListOf(arguments_)},
                                  {"names", Attr::ListOf(names_)},
                                  {"results", Attr::ListOf(results)}},
                                 inputs_);
    CopyPin(last, chain);
    for (const Node* split : splits_) NoteAbsorbed(chain, *split);
    for (size_t i = 0; i < members_.size(); ++i) {
      Node& member = *members_[i];
      if (&member != &last) NoteAbsorbed(chain, member);
      chain.controls.insert(chain.controls.end(), member.controls.begin(), member.controls.end());
      member.controls.clear();
      member.inputs.clear();
      graph.Bypass(member, {chain.output(ports[i])});
    }
  }

 private:
  bool IsMember(const Node* node) const { return std::ranges::count(members_, node) > 0; }
  bool IsPiece(Value value) const { return std::ranges::count(splits_, value.node) > 0; }

  int64_t AddStep(Value result, const Node& node, const std::array<int64_t, 4>& arguments) {
    ops_.push_back(node.call.op->name);
    names_.push_back(node.name());
    arguments_.insert(arguments_.end(), arguments.begin(), arguments.end());
    values_.push_back(result);
    return std::ssize(values_) - 1;
  }

  int64_t NumberOf(Value value) const {
    return std::ranges::find(values_, value) - values_.begin();
  }

  int64_t Read(Value operand) {
    if (const int64_t number = NumberOf(operand); number < std::ssize(values_)) return number;
    const Node& split = *operand.node;
    return AddStep(operand, split,
                   {NumberOf(split.inputs[1]), IntAt(*split.inputs[0].constant()),
                    split.num_outputs(), operand.port});
  }

  void AddMember(Node& member) {
    int64_t x = Read(member.inputs[0]);
    if (member.Is("Sum")) {
      AddStep(member.output(), member,
              {x, IntAt(*member.inputs[1].constant()), member.attrs().Bool("keep_dims") ? 1 : 0});
      return;
    }
    // Only AddN has more than two operands.
    for (size_t i = 1; i + 1 < member.inputs.size(); ++i) {
      x = AddStep({}, member, {x, Read(member.inputs[i])});
    }
    AddStep(member.output(), member, {x, Read(member.inputs.back())});
  }

  const std::vector<Node*>& members_;
  const std::vector<const Node*>& splits_;
  std::vector<Value> inputs_;
  std::vector<Value> values_;  // The inputs, then what each step stands for.
  std::vector<std::string> ops_;
  std::vector<std::string> names_;
  std::vector<int64_t> arguments_;
};

class ChainFinder {
 public:
  ChainFinder(Graph& graph, const OpSchema& chain_op)
      : graph_(graph), consumers_(graph), facts_(graph.id_limit()) {
    const std::vector<std::string>& ops = chain_op.FindAttr("ops")->allowed_strings;
    for (Node* node : graph.nodes()) {
      Facts& facts = facts_[node->id];
      facts.leader = node;
      if (node->num_outputs() == 0 || node->output().dtype() != DType::kFloat ||
          !node->call.op->source.empty() || std::ranges::count(ops, node->call.op->name) == 0) {
        continue;
      }
      if (node->Is("Split")) {
        facts.is_split = IsOneAxis(node->inputs[0]) && node->controls.empty();
      } else if (node->Is("Sum")) {
        facts.is_step = IsOneAxis(node->inputs[1]);
      } else {
        facts.is_step =
            node->inputs.size() <= kMostOperands && (!node->Is("AddN") || node->inputs.size() > 1);
      }
    }
  }

  // No chain spans a loop, which runs as a whole, or a write, which its inputs might show.
  void Visit(const std::vector<ScheduleItem>& items) {
    std::vector<Node*> stretch;
    for (const ScheduleItem& item : items) {
      if (item.node != nullptr && !item.node->Is(kWritesState)) {
        stretch.push_back(item.node);
        continue;
      }
      FuseStretch(std::exchange(stretch, {}));
      Visit(item.body);
    }
    FuseStretch(stretch);
  }

 private:
  struct Facts {
    bool is_step = false;
    bool is_split = false;
    int stretch = -1;
    // The most edges that cannot be fused on any path from the node. A path that leaves a chain
    // never regains its height, so it cannot return and make a cycle.
    int height = 0;
    Node* leader = nullptr;  // For finding the sets of connected nodes.
  };

  bool IsInStretch(const Node& node) const { return facts_[node.id].stretch == stretches_; }

  bool CanJoin(const Node& from, const Node& to) const {
    return IsInStretch(from) && facts_[from.id].is_step && facts_[to.id].is_step &&
           !from.Is("Sum") && CanShareNode(from, to);
  }

  Node* LeaderOfSet(Node* node) {
    while (facts_[node->id].leader != node) {
      Node*& leader = facts_[node->id].leader;
      node = leader = facts_[leader->id].leader;
    }
    return node;
  }

  void MeasureHeights(const std::vector<Node*>& stretch) {
    for (const Node* each : std::vector(stretch.rbegin(), stretch.rend())) {
      const Node& node = *each;
      const auto raise = [&](const Node& earlier, int gap) {
        if (!IsInStretch(earlier)) return;
        int& height = facts_[earlier.id].height;
        height = std::max(height, facts_[node.id].height + gap);
      };
      if (node.Is("_Carry")) continue;  // It reads from before the loop, and along a back edge.
      for (const Value& input : node.inputs) raise(*input.node, CanJoin(*input.node, node) ? 0 : 1);
      for (const Node* control : node.controls) raise(*control, 1);
      for (const Condition& condition : node.guard) raise(*condition.selector, 1);
    }
  }

  void FuseStretch(const std::vector<Node*>& stretch) {
    ++stretches_;
    for (const Node* node : stretch) facts_[node->id].stretch = stretches_;
    MeasureHeights(stretch);
    for (Node* node : stretch) {
      for (const Value& input : node->inputs) {
        if (CanJoin(*input.node, *node) &&
            facts_[input.node->id].height == facts_[node->id].height) {
          facts_[LeaderOfSet(input.node)->id].leader = LeaderOfSet(node);
        }
      }
    }
    std::map<int, std::vector<Node*>> sets;
    for (Node* node : stretch) {
      if (facts_[node->id].is_step) sets[LeaderOfSet(node)->id].push_back(node);
    }
    for (const auto& [leader, nodes] : sets) FuseSet(nodes);
  }

  // A large set is cut in its order, so that edges between its parts all point one way.
  void FuseSet(const std::vector<Node*>& nodes) {
    std::vector<Node*> members;
    size_t operands = 0;
    for (Node* node : nodes) {
      if (operands + node->inputs.size() > kMostOperands) {
        FuseMembers(std::exchange(members, {}));
        operands = 0;
      }
      if (node->Is("Sum") && std::ranges::count(members, node->inputs[0].node) == 0) continue;
      members.push_back(node);
      operands += node->inputs.size();
    }
    FuseMembers(members);
  }

  void FuseMembers(const std::vector<Node*>& members) {
    if (members.size() < 2) return;
    const auto is_member = [&](const Node* node) { return std::ranges::count(members, node) > 0; };
    std::vector<const Node*> splits;
    for (const Node* member : members) {
      for (const Value& input : member->inputs) {
        const Node& from = *input.node;
        if (facts_[from.id].is_split && IsInStretch(from) && CanShareNode(from, *member) &&
            std::ranges::count(splits, &from) == 0 &&
            std::ranges::all_of(consumers_.Of(from), is_member)) {
          splits.push_back(&from);
        }
      }
    }
    ChainWriter(members, splits).Replace(graph_, consumers_);
  }

  Graph& graph_;
  const Consumers consumers_;
  std::vector<Facts> facts_;  // By id.
  int stretches_ = 0;
};

}  // namespace

Status FuseElementwise(Graph& graph) {
  const OpSchema* chain_op = graph.registry().FindOp(kChainOp);
  if (chain_op == nullptr) return OkStatus();
  THAW_ASSIGN_OR_RETURN(const std::vector<ScheduleItem> items, Schedule(graph));
  ChainFinder(graph, *chain_op).Visit(items);
  return graph.Tidy();
}

}  // namespace thaw::impl
