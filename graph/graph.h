// The graph that passes work on: the part of a model that one run needs, with
// every function inlined and every node bound to its op.
#ifndef THAW_GRAPH_GRAPH_H_
#define THAW_GRAPH_GRAPH_H_

#include <deque>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/registry.h"

namespace thaw::impl {

struct Node;

// One output of a node.
struct Value {
  bool operator==(const Value&) const = default;
  DType dtype() const;
  // The tensor, where the node is a Const; otherwise null.
  const Tensor* constant() const;

  Node* node = nullptr;
  int port = 0;
};

// Nodes that run again and again. Each may read any value of the loops around it.
struct Loop {
  std::string name;
  Loop* parent = nullptr;
  Node* repeat = nullptr;  // Another iteration follows each one in which this node runs.
};

// "The `_Branch` node `selector` ran, and chose `choice`."
struct Condition {
  bool operator==(const Condition&) const = default;

  Node* selector = nullptr;
  int choice = 0;
};

// Conditions that must all hold, outermost first. This is what becomes of TensorFlow's
// dead tensors: data edges carry only data, and control edges only order.
using Guard = std::vector<Condition>;

// The call of a function that a node was inlined from.
struct CallSite {
  std::string function;
  std::string caller;  // The calling node's name.
  std::shared_ptr<const CallSite> outer;
};

struct Node {
  bool Is(std::string_view op_name) const { return call.op->name == op_name; }
  bool Is(OpTraits traits) const { return call.op->Is(traits); }
  const std::string& name() const { return call.name; }
  const Attrs& attrs() const { return call.attrs; }
  int num_outputs() const { return static_cast<int>(call.output_types.size()); }
  Value output(int port = 0) { return {this, port}; }

  int id = 0;  // Below Graph::id_limit(), for tables by node.
  OpCall call;
  std::vector<Value> inputs;
  std::vector<Node*> controls;  // Nodes that come first.
  Loop* loop = nullptr;         // The innermost.
  Guard guard;                  // The node runs only where this holds.

  // For messages, which speak of the user's graph.
  std::string source_op;
  std::shared_ptr<const CallSite> site;
  std::vector<std::string> absorbed;  // Names of the nodes that were fused into this one.

  std::string pin;  // The device that the file asks for.
  Status defect;    // Why the node cannot run. Its op is then `_Unusable`.
};

// The attributes of an op whose only one is "T".
inline Attrs TypeAttr(DType dtype) { return {{"T", Attr::Of(dtype)}}; }

// "node 'a/b' (MatMul), in function 'f' called by 'c', in loop 'while'"
std::string Describe(const Node& node);

class Graph {
 public:
  explicit Graph(const Registry& registry) : registry_(&registry) {}
  Graph(Graph&&) = default;
  Graph& operator=(Graph&&) = default;

  const Registry& registry() const { return *registry_; }
  // After Tidy, each node comes after those that it depends on, back edges aside.
  // New nodes go to the end; copy the list before adding any while walking it.
  const std::vector<Node*>& nodes() const { return order_; }
  int id_limit() const { return static_cast<int>(nodes_.size()); }

  Node* Add(OpCall call);
  // A node with the name, loop, guard and pin of `like`. Throws StatusError where
  // `attrs` do not suit `op`.
  Node* AddLike(const Node& like, std::string_view op, Attrs attrs, std::vector<Value> inputs);
  Value AddConstant(std::string name, Tensor value);
  Loop* AddLoop(std::string name, Loop* parent);

  // Makes `node` another op, keeping its name, controls, guard and consumers.
  // Throws as AddLike does.
  void Rewrite(Node& node, std::string_view op, Attrs attrs, std::vector<Value> inputs);
  // Makes the consumers of `node` read `values` instead, from the next Tidy or Resolve on.
  // They still come after the controls of `node`.
  void Bypass(Node& node, std::vector<Value> values);
  // Applies earlier bypasses to the inputs of `node`.
  void Resolve(Node& node);
  // Applies every bypass, drops the nodes that no result and no side effect needs, and
  // sorts the rest. Fails on a cycle.
  Status Tidy();

  std::vector<Node*> feeds;    // `_Feed` nodes, in the order of the request.
  std::vector<Node*> fetches;  // `_Hold` nodes, likewise.
  std::vector<Node*> targets;

 private:
  // What the consumers of a bypassed node read, and what they wait for.
  struct Detour {
    std::vector<Value> values;
    Node* gate = nullptr;
  };

  OpCall Bind(std::string_view op, std::string name, Attrs attrs) const;
  void SimplifyControls(Node& node) const;

  const Registry* registry_;
  std::deque<Node> nodes_;
  std::deque<Loop> loops_;
  std::vector<Node*> order_;
  std::vector<Detour> bypasses_;  // By id.
};

// Who reads each node, at the time of construction.
class Consumers {
 public:
  explicit Consumers(const Graph& graph);

  // A node appears once for each of its inputs that is an output of `node`.
  const std::vector<Node*>& Of(const Node& node) const { return readers_[node.id]; }
  // The one node that reads `node`, through one input and in the same loop and guard,
  // where nothing else waits for `node` either. Such a pair can be fused. Otherwise null.
  Node* Sole(const Node& node) const;

 private:
  std::vector<std::vector<Node*>> readers_;
  std::vector<bool> awaited_;
};

}  // namespace thaw::impl

#endif  // THAW_GRAPH_GRAPH_H_
