// A graph as the C interface shows it: operations that know their edges, dtypes and shapes.
#ifndef THAW_API_TENSORFLOW_GRAPH_H_
#define THAW_API_TENSORFLOW_GRAPH_H_

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "api/tensorflow/attrs.h"
#include "api/tensorflow/messages.h"
#include "graph/call_inference.h"
#include "graph/model.h"

namespace thaw::impl::tf {
class GraphState;
}  // namespace thaw::impl::tf

struct TF_Operation {
  struct Output {
    thaw::impl::DType dtype = thaw::impl::DType::kInvalid;
    thaw::impl::TensorFacts facts;
    std::vector<TF_Input> consumers;
  };

  thaw::impl::tf::GraphState* graph = nullptr;
  thaw::impl::NodeDef def;  // Its `inputs` are empty; see ToNodeDef.
  std::vector<TF_Output> inputs;
  std::vector<TF_Operation*> controls;
  std::vector<TF_Operation*> followers;  // Those that have it among their controls.
  // Its `op` is null for an imported node that thaw cannot run. As that matters only to a run
  // that needs it, such a node has as many outputs as others read.
  thaw::impl::OpCall call;
  std::vector<Output> outputs;
};

namespace thaw::impl::tf {

// Only grows, so that a session has only to catch up with the newest operations.
class GraphState {
 public:
  // An op or a function, which lives as long as the graph. NOT_FOUND with the names that are near.
  const OpSchema& FindOp(std::string_view name);
  const OpSchema* FindOpOrNull(std::string_view name);
  const Registry& registry();

  TF_Operation* Find(std::string_view name) const;
  bool HasScope(std::string_view name) const;  // An operation has the name, or lies under it.
  // `name`, or else the first of "name_1", "name_2" and so on that is free.
  std::string FreeScope(std::string_view name) const;
  // These two check that the caller's pointers belong to this graph.
  TF_Operation& Own(const TF_Operation* operation) const;
  TF_Operation::Output& Own(TF_Output output) const;

  // Fills in `call`, the default attributes and the dtypes of the outputs.
  void Bind(TF_Operation& operation);
  // Of a bound operation. An input that has yet to be inferred counts as unknown.
  Status InferShapes(TF_Operation& operation);
  // Takes operations whose inputs are in the graph or among them.
  void Adopt(std::vector<std::unique_ptr<TF_Operation>> added);
  // Binds, checks and adopts one whose inputs are set.
  TF_Operation* Add(TF_Operation operation);

  // A function of the same name must be the same.
  void CheckFunction(const FunctionDef& function) const;
  void AddFunction(const FunctionDef& function);

  const std::vector<std::unique_ptr<TF_Operation>>& operations() const { return operations_; }
  // Appends the operations that `target` lacks, and sets its functions.
  void CopyTo(GraphDef& target) const;

  std::recursive_mutex mutex;  // For all of this, and for the consumers and shapes of operations.
  GraphDef library{.producer = kProducer};  // Without nodes.
  bool has_imports = false;  // Something in it came from bytes, and so perhaps from a stranger.

 private:
  std::vector<std::unique_ptr<TF_Operation>> operations_;
  std::map<std::string_view, TF_Operation*> by_name_;
  std::vector<std::shared_ptr<const Registry>> registries_;  // Operations point into these.
  CallInference inference_;
};

// "node:1", as requests spell a tensor.
std::string NameOf(TF_Output output);
NodeDef ToNodeDef(const TF_Operation& operation);
bool IsReference(TF_Output output);
void CheckNodeName(std::string_view name);

// Runs `body` with the graph locked.
template <typename Body>
auto Locked(const TF_Graph* graph, const Body& body);

}  // namespace thaw::impl::tf

// Sessions keep the state alive, as a graph may be deleted first.
struct TF_Graph {
  std::shared_ptr<thaw::impl::tf::GraphState> state =
      std::make_shared<thaw::impl::tf::GraphState>();
};

template <typename Body>
auto thaw::impl::tf::Locked(const TF_Graph* graph, const Body& body) {
  GraphState& state = *Deref(graph, "the graph").state;
  const std::lock_guard lock(state.mutex);
  return body(state);
}

#endif  // THAW_API_TENSORFLOW_GRAPH_H_
