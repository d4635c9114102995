#include "graph/graph.h"

#include <algorithm>
#include <utility>

#include "graph/pin.h"

namespace thaw::impl {
namespace {

bool IsBackEdge(const Node& consumer, size_t input) {
  const Node& producer = *consumer.inputs[input].node;
  return producer.Is("NextIteration") || producer.Is("RefNextIteration") ||
         (input == 1 && consumer.Is("_Carry"));
}

bool IsRelay(const Node& node) { return node.controls.size() == 1 && node.Is("NoOp"); }

// A depth-first search, with an explicit stack, that lists each node after its dependencies.
class Sorter {
 public:
  Sorter(Graph& graph, std::vector<Node*> roots) : graph_(graph), roots_(std::move(roots)) {}

  StatusOr<std::vector<Node*>> Sort() {
    for (size_t i = 0; i < roots_.size(); ++i) {  // NOLINT(modernize-loop-convert): it grows.
      if (MarkOf(*roots_[i]) == Mark::kNew) Open(roots_[i]);
      while (!stack_.empty()) {
        Node* next = NextDependency(stack_.back());
        if (next == nullptr) {
          MarkOf(*stack_.back().node) = Mark::kDone;
          sorted_.push_back(stack_.back().node);
          stack_.pop_back();
        } else if (MarkOf(*next) == Mark::kOpen) {
          return InvalidArgument("the graph has a cycle that is not a loop, through ",
                                 Describe(*next));
        } else if (MarkOf(*next) == Mark::kNew) {
          Open(next);
        }
      }
    }
    return std::move(sorted_);
  }

  bool Reached(const Node& node) { return MarkOf(node) != Mark::kNew; }

 private:
  enum class Mark : uint8_t { kNew, kOpen, kDone };
  struct Visit {
    Node* node;
    size_t edge = 0;
  };

  Mark& MarkOf(const Node& node) {
    if (node.id >= std::ssize(marks_)) marks_.resize(graph_.id_limit());
    return marks_[node.id];
  }

  void Open(Node* node) {
    graph_.Resolve(*node);
    MarkOf(*node) = Mark::kOpen;
    stack_.push_back({node});
    for (const Loop* loop = node->loop; loop != nullptr; loop = loop->parent) {
      if (loop->repeat != nullptr && !Reached(*loop->repeat)) roots_.push_back(loop->repeat);
    }
  }

  // Selectors, then controls, then inputs; null when all have been seen.
  Node* NextDependency(Visit& visit) {
    const Node& node = *visit.node;
    while (true) {
      size_t edge = visit.edge++;
      if (edge < node.guard.size()) return node.guard[edge].selector;
      edge -= node.guard.size();
      if (edge < node.controls.size()) return node.controls[edge];
      edge -= node.controls.size();
      if (edge >= node.inputs.size()) return nullptr;
      if (!IsBackEdge(node, edge)) return node.inputs[edge].node;
      roots_.push_back(node.inputs[edge].node);
    }
  }

  Graph& graph_;
  std::vector<Node*> roots_;
  std::vector<Mark> marks_;
  std::vector<Visit> stack_;
  std::vector<Node*> sorted_;
};

}  // namespace

DType Value::dtype() const { return node->call.output_types[port]; }

const Tensor* Value::constant() const {
  return node->Is("Const") ? &node->attrs().GetTensor("value") : nullptr;
}

std::string Describe(const Node& node) {
  std::string_view name = node.name();
  if (node.site != nullptr) {
    const std::string scope = Cat(node.site->caller, "/", node.site->function, "/");
    if (name.starts_with(scope)) name.remove_prefix(scope.size());
  }
  std::string text = Cat("node '", name, "' (", node.source_op, ")");
  if (!node.absorbed.empty()) text += Cat(", fused with '", Join(node.absorbed, "', '"), "'");
  if (node.site != nullptr) {
    text += Cat(", in function '", node.site->function, "' called by '", node.site->caller, "'");
  }
  if (node.loop != nullptr) text += Cat(", in loop '", node.loop->name, "'");
  return text;
}

Node* Graph::Add(OpCall call) {
  Node& node = nodes_.emplace_back();
  node.id = id_limit() - 1;
  node.source_op = call.op->name;
  node.call = std::move(call);
  order_.push_back(&node);
  bypasses_.emplace_back();
  return &node;
}

OpCall Graph::Bind(std::string_view op, std::string name, Attrs attrs) const {
  const OpSchema* schema = registry_->FindOp(op);
  if (schema == nullptr) throw StatusError(Internal("the registry lacks the op ", op));
  StatusOr<OpCall> call = BindCall(*schema, std::move(name), std::move(attrs));
  if (!call.ok()) throw StatusError(WithContext(call.status(), op));
  return *std::move(call);
}

Node* Graph::AddLike(const Node& like, std::string_view op, Attrs attrs,
                     std::vector<Value> inputs) {
  Node* node = Add(Bind(op, like.name(), std::move(attrs)));
  node->inputs = std::move(inputs);
  node->loop = like.loop;
  node->guard = like.guard;
  node->source_op = like.source_op;
  node->site = like.site;
  node->pin = like.pin;
  return node;
}

// Not through Bind: a folded reference has a dtype that no file may ask for.
Value Graph::AddConstant(std::string name, Tensor value) {
  const DType dtype = value.dtype();
  return Add({.op = registry_->FindOp("Const"),
              .name = std::move(name),
              .attrs = {{"value", Attr::Of(std::move(value))}, {"dtype", Attr::Of(dtype)}},
              .output_types = {dtype}})
      ->output();
}

Loop* Graph::AddLoop(std::string name, Loop* parent) {
  return &loops_.emplace_back(Loop{.name = std::move(name), .parent = parent});
}

void Graph::Rewrite(Node& node, std::string_view op, Attrs attrs, std::vector<Value> inputs) {
  node.call = Bind(op, node.name(), std::move(attrs));
  node.inputs = std::move(inputs);
}

// The node stays behind as a NoOp, for those that only wait for it.
void Graph::Bypass(Node& node, std::vector<Value> values) {
  Resolve(node);
  Node* gate = node.controls.size() == 1 ? node.controls[0] : nullptr;
  if (node.controls.size() > 1) {
    gate = AddLike(node, "NoOp", {}, {});
    gate->controls = std::exchange(node.controls, {gate});
  }
  Rewrite(node, "NoOp", {}, {});
  for (const Value& value : values) node.controls.push_back(value.node);
  bypasses_[node.id] = {.values = std::move(values), .gate = gate};
}

void Graph::Resolve(Node& node) {
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    Value& input = node.inputs[i];
    while (!bypasses_[input.node->id].values.empty()) {
      const Detour& detour = bypasses_[input.node->id];
      if (detour.gate != nullptr) node.controls.push_back(detour.gate);
      input = detour.values[input.port];
    }
  }
  SimplifyControls(node);
}

// Looks through each NoOp that waits for one node or none, and drops repeats.
void Graph::SimplifyControls(Node& node) const {
  if (node.controls.empty()) return;
  for (Node*& control : node.controls) {
    // The bound ends a cycle of NoOps, which sorting then reports.
    for (int hops = 0; hops < id_limit() && IsRelay(*control); ++hops) {
      Node*& next = control->controls[0];
      if (IsRelay(*next)) next = next->controls[0];  // Halves the way for those who come later.
      control = next;
    }
  }
  std::erase_if(node.controls, [](const Node* control) {
    return control->controls.empty() && (control->Is("NoOp") || control->Is("Const"));
  });
  std::sort(node.controls.begin(), node.controls.end(),
            [](const Node* a, const Node* b) { return a->id < b->id; });
  node.controls.erase(std::unique(node.controls.begin(), node.controls.end()), node.controls.end());
}

Status Graph::Tidy() {
  std::vector<Node*> roots = feeds;
  roots.insert(roots.end(), fetches.begin(), fetches.end());
  roots.insert(roots.end(), targets.begin(), targets.end());
  std::copy_if(order_.begin(), order_.end(), std::back_inserter(roots),
               [](const Node* node) { return node->Is(kSideEffect); });
  Sorter sorter(*this, std::move(roots));
  THAW_ASSIGN_OR_RETURN(std::vector<Node*> sorted, sorter.Sort());
  for (Node* node : order_) {
    if (!sorter.Reached(*node)) node->call.attrs = {};  // Frees the tensor of a constant.
  }
  order_ = std::move(sorted);
  return OkStatus();
}

Consumers::Consumers(const Graph& graph) : readers_(graph.id_limit()), awaited_(graph.id_limit()) {
  for (Node* node : graph.nodes()) {
    for (const Value& input : node->inputs) readers_[input.node->id].push_back(node);
    for (const Node* control : node->controls) awaited_[control->id] = true;
  }
  for (const Node* target : graph.targets) awaited_[target->id] = true;
}

Node* Consumers::Sole(const Node& node) const {
  if (node.id >= std::ssize(readers_) || readers_[node.id].size() != 1 || awaited_[node.id]) {
    return nullptr;
  }
  Node* reader = readers_[node.id][0];
  const bool is_alike =
      reader->loop == node.loop && reader->guard == node.guard && HaveSamePin(*reader, node);
  return is_alike ? reader : nullptr;
}

}  // namespace thaw::impl
