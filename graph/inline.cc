#include "graph/inline.h"

#include <algorithm>
#include <optional>
#include <unordered_set>
#include <utility>

#include "core/limits.h"
#include "graph/function_library.h"
#include "graph/scope.h"

namespace thaw::impl {
namespace {

Attr TypesAttr(const std::vector<Value>& values) {
  std::vector<DType> types;
  types.reserve(values.size());
  for (const Value& value : values) types.push_back(value.dtype());
  return Attr::ListOf(std::move(types));
}

std::vector<Value> OutputsOf(Node& node) {
  std::vector<Value> outputs(node.num_outputs());
  for (int i = 0; i < node.num_outputs(); ++i) outputs[i] = node.output(i);
  return outputs;
}

class Inliner {
 public:
  Inliner(Graph& graph, const GraphDef& definitions)
      : graph_(graph), definitions_(definitions), library_(definitions, graph.registry()) {}

  Status InlineAll(const CallReview& review) {
    size_t reviewed = 0;
    for (size_t i = 0; i < graph_.nodes().size();
         ++i) {  // NOLINT(modernize-loop-convert): it grows.
      if (review && i == reviewed) {
        reviewed = graph_.nodes().size();
        review(graph_, std::span(graph_.nodes()).subspan(i));
      }
      Node& node = *graph_.nodes()[i];
      const Expander expand = ExpanderFor(node);
      if (expand == nullptr) continue;
      THAW_RETURN_IF_ERROR(CheckGrowth(node));
      caller_ = &node;
      const size_t first_new = graph_.nodes().size();
      const Status status = Catching([&] { return Expand(expand); });
      if (status.ok()) continue;
      if (absl::IsResourceExhausted(status)) return WithContext(status, OutermostCall(node));
      MarkUnusable(graph_, node, status);
      for (size_t half_made = first_new; half_made < graph_.nodes().size(); ++half_made) {
        MarkUnusable(graph_, *graph_.nodes()[half_made], status);
      }
    }
    return OkStatus();
  }

 private:
  struct Body {
    std::vector<Value> results;
    std::vector<Node*> effects;  // What must be over before the call counts as done.
  };
  using Expander = StatusOr<Body> (Inliner::*)(const std::vector<Value>& inputs, Node* entry);

  // The names of inlined nodes grow with the depth, and say little.
  static std::string OutermostCall(const Node& node) {
    const CallSite* site = node.site.get();
    while (site != nullptr && site->outer != nullptr) site = site->outer.get();
    return Cat("cannot inline the call '", site != nullptr ? site->caller : node.name(), "'");
  }

  // Calls that each call twice double the graph at every level. Counting ahead refuses that before
  // any of it is built; it misses the nodes that join a call to its function.
  Status CheckGrowth(const Node& call) {
    if (call.site == nullptr) {
      foreseen_nodes_ += library_.NodesCalledBy({.op = call.source_op, .attrs = call.attrs()});
    }
    const int64_t added = std::max(foreseen_nodes_, graph_.id_limit() - own_nodes_);
    if (added <= most_nodes_) return OkStatus();
    return OverLimit(Limit::kInlinedNodes,
                     Cat(OutermostCall(call), ": calls expand to ", added, " nodes or more"));
  }

  Expander ExpanderFor(const Node& node) const {
    if (node.Is("If") || node.Is("StatelessIf") || node.Is("Case") || node.Is("StatelessCase")) {
      return &Inliner::ExpandBranches;
    }
    if (node.Is("While") || node.Is("StatelessWhile")) return &Inliner::ExpandWhile;
    if (node.Is("SymbolicGradient")) return &Inliner::ExpandSymbolicGradient;
    if (node.Is("PartitionedCall") || node.Is("StatefulPartitionedCall") ||
        graph_.registry().FindOp(node.call.op->name) != node.call.op) {
      return &Inliner::ExpandCall;
    }
    return nullptr;
  }

  Node* Add(std::string_view op, Attrs attrs, std::vector<Value> inputs,
            std::vector<Node*> controls = {}) {
    Node* node = graph_.AddLike(*caller_, op, std::move(attrs), std::move(inputs));
    node->controls = std::move(controls);
    return node;
  }

  // The dtype is the one expected, not the one found, so that the checks see a mismatch.
  Value Forward(Value value, DType dtype, std::vector<Node*> controls = {}) {
    return Add("Identity", TypeAttr(dtype), {value}, std::move(controls))->output();
  }

  // Nothing of a call starts before all its inputs are there, and nothing runs where one
  // is dead. Its results wait for its effects. Each result is a node of its own, so that
  // what only an unused one needs is pruned.
  Status Expand(Expander expand) {
    Node& call = *caller_;
    Node* entry = Add("NoOp", {}, {}, call.controls);
    std::vector<Value> inputs;
    for (size_t i = 0; i < call.inputs.size(); ++i) {
      inputs.push_back(Forward(call.inputs[i], call.call.input_types[i], call.controls));
      entry->controls.push_back(inputs.back().node);
    }
    THAW_ASSIGN_OR_RETURN(Body body, (this->*expand)(inputs, entry));
    THAW_RETURN_IF_ERROR(CheckResults(body, call.call.output_types));
    body.effects.push_back(entry);
    Node* done = Add("NoOp", {}, {}, {entry, Add("ControlTrigger", {}, {}, body.effects)});
    for (int i = 0; i < call.num_outputs(); ++i) {
      body.results[i] = Forward(body.results[i], call.call.output_types[i], {done});
    }
    call.controls.clear();
    graph_.Bypass(call, body.results);
    if (!targets_.contains(&call)) call.controls.clear();
    call.controls.push_back(done);
    return OkStatus();
  }

  static Status CheckResults(const Body& body, const std::vector<DType>& expected) {
    const std::vector<DType> found = TypesAttr(body.results).list<DType>();
    THAW_REQUIRE(found == expected, "its function returns ", found, ", but ", expected,
                 " is expected");
    return OkStatus();
  }

  StatusOr<std::shared_ptr<const CallSite>> SiteFor(const std::string& function) const {
    int depth = 1;
    for (const CallSite* site = caller_->site.get(); site != nullptr; site = site->outer.get()) {
      if (site->function == function) {
        return Unimplemented("function '", function, "' calls itself, and thaw runs no recursion");
      }
      ++depth;
    }
    if (depth > deepest_call_) {
      return OverLimit(Limit::kFunctionDepth,
                       Cat("function '", function, "' is ", depth, " calls deep"));
    }
    return std::make_shared<const CallSite>(CallSite{function, caller_->name(), caller_->site});
  }

  // One copy of a function, all of which runs only after `pivot`, and only if that does.
  StatusOr<Body> Instantiate(const FunctionRef& callee, const std::vector<Value>& arguments,
                             Node* pivot) {
    THAW_ASSIGN_OR_RETURN(const FunctionDef* function, library_.Find(callee.name));
    Scope::Instance instance{.attrs = callee.attrs, .pin = caller_->pin};
    THAW_ASSIGN_OR_RETURN(instance.site, SiteFor(callee.name));
    for (const AttrSchema& attr : function->signature.attrs) {
      if (attr.default_value && !instance.attrs.Has(attr.name)) {
        instance.attrs.Set(attr.name, *attr.default_value);
      }
    }
    const OpSchema& signature = function->signature;
    THAW_ASSIGN_OR_RETURN(const auto input_types, ArgTypes(signature.inputs, instance.attrs));
    THAW_ASSIGN_OR_RETURN(const auto output_types, ArgTypes(signature.outputs, instance.attrs));
    THAW_REQUIRE(input_types.size() == arguments.size(), "function '", callee.name, "' takes ",
                 Count(std::ssize(input_types), "argument"), ", but is given ", arguments.size());
    if (output_types.size() != signature.outputs.size()) {
      return Unimplemented("function '", callee.name, "' returns a list under one name");
    }

    Scope scope(graph_, definitions_, library_.IndexOf(*function), instance);
    size_t next = 0;
    for (const ArgSchema& arg : signature.inputs) {
      for (int i = 0; i < ArgCount(arg, instance.attrs); ++i, ++next) {
        scope.Substitute(arg.name, i, Forward(arguments[next], input_types[next], {pivot}));
      }
    }
    Body body;
    for (size_t i = 0; i < output_types.size(); ++i) {
      const auto result = function->results.find(signature.outputs[i].name);
      THAW_REQUIRE(result != function->results.end(), "function '", callee.name,
                   "' does not say what its output '", signature.outputs[i].name, "' is");
      THAW_ASSIGN_OR_RETURN(const Value value, scope.Output(result->second));
      body.results.push_back(Forward(value, output_types[i]));
    }
    THAW_ASSIGN_OR_RETURN(body.effects, ConnectWithEffects(*function, scope));
    for (Node* node : scope.nodes()) {
      if (node->inputs.empty() && node->controls.empty()) node->controls.push_back(pivot);
    }
    return body;
  }

  // Brings in the nodes that run for their effects alone. Returns every node that touches state.
  StatusOr<std::vector<Node*>> ConnectWithEffects(const FunctionDef& function, Scope& scope) {
    std::vector<Node*> effects;
    for (const std::string& name : function.control_results) {
      THAW_ASSIGN_OR_RETURN(Node * node, scope.Control(name));
      effects.push_back(node);
    }
    std::vector<const NodeDef*> stateful;
    for (const NodeDef& node : function.nodes) {
      const OpTraits traits = library_.TraitsOf(node);
      if ((traits & kStateful) != 0) stateful.push_back(&node);
      if ((traits & kSideEffect) == kSideEffect)
        THAW_RETURN_IF_ERROR(scope.Control(node.name).status());
    }
    THAW_RETURN_IF_ERROR(scope.Connect());
    for (const NodeDef* definition : stateful) {
      if (Node* node = scope.CopyOf(*definition)) effects.push_back(node);
    }
    return effects;
  }

  StatusOr<Body> ExpandCall(const std::vector<Value>& inputs, Node* entry) {
    const OpCall& call = caller_->call;
    const bool is_function = graph_.registry().FindOp(call.op->name) != call.op;
    const FunctionRef callee =
        is_function ? FunctionRef{call.op->name, call.attrs} : call.attrs.Function("f");
    THAW_ASSIGN_OR_RETURN(Body body, Instantiate(callee, inputs, entry));
    if (const std::optional<FunctionRef> gradient = library_.DeclaredGradient(callee)) {
      Node* mark = Add("_DeclaredGradient",
                       {{"Tresults", TypesAttr(body.results)},
                        {"Targuments", TypesAttr(inputs)},
                        {"gradient", Attr::Of(*gradient)}},
                       body.results);
      mark->inputs.insert(mark->inputs.end(), inputs.begin(), inputs.end());
      body.results = OutputsOf(*mark);
    }
    return body;
  }

  // Its inputs are the arguments of a function or an op, and then the gradients of the results.
  StatusOr<Body> ExpandSymbolicGradient(const std::vector<Value>& inputs, Node* entry) {
    const FunctionRef& callee = caller_->attrs().Function("f");
    if (const auto gradient = library_.DeclaredGradient(callee))
      return Instantiate(*gradient, inputs, entry);
    THAW_REQUIRE(caller_->num_outputs() <= std::ssize(inputs), "it has more outputs than inputs");
    const std::vector<Value> xs(inputs.begin(), inputs.begin() + caller_->num_outputs());
    const std::vector<Value> seeds(inputs.begin() + caller_->num_outputs(), inputs.end());
    Body body;
    if (const OpSchema* op = graph_.registry().FindOp(callee.name)) {
      THAW_REQUIRE(!op->Is(kHandledByExecutor), callee.name, " cannot be differentiated by itself");
      Node* forward = Add(callee.name, callee.attrs, xs);
      THAW_REQUIRE(forward->call.input_types.size() == xs.size(),
                   "it needs an output for each input of ", callee.name);
      body.results = OutputsOf(*forward);
    } else {
      THAW_ASSIGN_OR_RETURN(body, Instantiate(callee, xs, entry));
    }
    Node* gradient = Add("ThawGradient",
                         {{"Tys", TypesAttr(body.results)},
                          {"Tseeds", TypesAttr(seeds)},
                          {"Txs", TypesAttr(xs)},
                          {"Tgradients", Attr::ListOf(caller_->call.output_types)}},
                         body.results, {entry});
    gradient->inputs.insert(gradient->inputs.end(), seeds.begin(), seeds.end());
    gradient->inputs.insert(gradient->inputs.end(), xs.begin(), xs.end());
    body.results = OutputsOf(*gradient);
    return body;
  }

  Node* AddSwitch(Value data, Value selector, std::string_view test, int64_t choices) {
    return Add("_Switch",
               {{"T", Attr::Of(data.dtype())},
                {"S", Attr::Of(selector.dtype())},
                {"test", Attr::String(test)},
                {"choices", Attr::Int(choices)}},
               {data, selector});
  }

  Node* AddMerge(std::vector<Value> arms) {
    Attrs attrs = {{"T", Attr::Of(arms[0].dtype())}, {"N", Attr::Int(std::ssize(arms))}};
    return Add("Merge", std::move(attrs), std::move(arms));
  }

  StatusOr<Body> ExpandBranches(const std::vector<Value>& inputs, Node* entry) {
    const Attrs& attrs = caller_->attrs();
    const bool is_case = attrs.Has("branches");
    const std::vector<FunctionRef> branches =
        is_case ? attrs.Get("branches").list<FunctionRef>()
                : std::vector{attrs.Function("else_branch"), attrs.Function("then_branch")};
    Node* choice =
        AddSwitch(inputs[0], inputs[0], is_case ? "index" : "truth", std::ssize(branches));
    choice->controls.push_back(entry);

    Body body;
    std::vector<std::vector<Value>> arms(caller_->num_outputs());
    for (int i = 0; i < std::ssize(branches); ++i) {
      Node* pivot = Forward(choice->output(i), inputs[0].dtype()).node;
      THAW_ASSIGN_OR_RETURN(const Body branch,
                            Instantiate(branches[i], {inputs.begin() + 1, inputs.end()}, pivot));
      THAW_RETURN_IF_ERROR(CheckResults(branch, caller_->call.output_types));
      for (size_t result = 0; result < arms.size(); ++result) {
        arms[result].push_back(branch.results[result]);
      }
      body.effects.insert(body.effects.end(), branch.effects.begin(), branch.effects.end());
    }
    for (std::vector<Value>& arm : arms) body.results.push_back(AddMerge(std::move(arm))->output());
    return body;
  }

  StatusOr<Body> ExpandWhile(const std::vector<Value>& inputs, Node* entry) {
    // One more variable gives the condition and the body a pivot, even where there is no other.
    std::vector<Value> initial = inputs;
    initial.push_back(graph_.AddConstant(caller_->name(), Tensor::Scalar(true)));
    std::vector<Value> current;
    for (const Value& value : initial) {
      Attrs attrs = TypeAttr(value.dtype());
      attrs.Set("frame_name", Attr::String(caller_->name()));
      const Value enter = Add("Enter", std::move(attrs), {value}, {entry})->output();
      current.push_back(AddMerge({enter, enter})->output());
    }
    THAW_ASSIGN_OR_RETURN(const Body test,
                          Instantiate(caller_->attrs().Function("cond"),
                                      {current.begin(), current.end() - 1}, current.back().node));
    THAW_REQUIRE(test.results.size() == 1, "its condition returns ", test.results.size(),
                 " tensors");
    std::vector<Node*> tested = test.effects;
    tested.push_back(current.back().node);
    const Value go = Forward(test.results[0], test.results[0].dtype(),
                             {Add("ControlTrigger", {}, {}, std::move(tested))});

    Body loop;
    std::vector<Value> taken;
    for (const Value& value : current) {
      Node* fork = AddSwitch(value, go, "truth", 2);
      loop.results.push_back(Add("Exit", TypeAttr(value.dtype()), {fork->output(0)})->output());
      taken.push_back(Forward(fork->output(1), value.dtype()));
    }
    THAW_ASSIGN_OR_RETURN(
        Body body, Instantiate(caller_->attrs().Function("body"), {taken.begin(), taken.end() - 1},
                               taken.back().node));
    THAW_RETURN_IF_ERROR(CheckResults(body, caller_->call.output_types));
    body.results.push_back(taken.back());
    for (size_t i = 0; i < current.size(); ++i) {
      current[i].node->inputs[1] =
          Add("NextIteration", TypeAttr(current[i].dtype()), {body.results[i]})->output();
    }
    loop.results.pop_back();
    loop.effects = std::move(body.effects);
    loop.effects.insert(loop.effects.end(), test.effects.begin(), test.effects.end());
    return loop;
  }

  Graph& graph_;
  const GraphDef& definitions_;
  FunctionLibrary library_;
  const std::unordered_set<const Node*> targets_{graph_.targets.begin(), graph_.targets.end()};
  const int64_t own_nodes_ = graph_.id_limit();
  const int64_t most_nodes_ = ValueOf(Limit::kInlinedNodes);
  const int64_t deepest_call_ = ValueOf(Limit::kFunctionDepth);
  int64_t foreseen_nodes_ = 0;
  Node* caller_ = nullptr;
};

}  // namespace

Status InlineFunctions(Graph& graph, const GraphDef& library, const CallReview& review) {
  return Inliner(graph, library).InlineAll(review);
}

}  // namespace thaw::impl
