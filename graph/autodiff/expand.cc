#include "graph/autodiff/expand.h"

#include <algorithm>
#include <set>
#include <utility>

#include "graph/autodiff/backprop.h"
#include "graph/check.h"
#include "graph/extract.h"
#include "graph/passes/simplify.h"
#include "graph/passes/structure.h"

namespace thaw::impl {
namespace {

// A gradient function may itself ask for gradients.
constexpr int kDeepestGradient = 16;

std::vector<Value> ArgumentOf(const Node& node, std::string_view name) {
  const ArgRange range = node.call.input_range(name);
  return {node.inputs.begin() + range.first, node.inputs.begin() + range.first + range.count};
}

class Expander {
 public:
  Expander(Graph& graph, const GraphDef& library, int depth)
      : graph_(graph), library_(library), depth_(depth) {}

  StatusOr<GradientFindings> ExpandAll() {
    GradientFindings findings;
    while (Node* node = FirstPending()) {
      THAW_ASSIGN_OR_RETURN(findings, Catching([&] { return Expand(*node); }));
      THAW_RETURN_IF_ERROR(graph_.Tidy());
    }
    bool has_marks = false;
    for (Node* node : std::vector(graph_.nodes())) {
      if (!node->Is("_DeclaredGradient")) continue;
      graph_.Bypass(*node, ArgumentOf(*node, "results"));
      has_marks = true;
    }
    if (has_marks) THAW_RETURN_IF_ERROR(graph_.Tidy());
    return findings;
  }

 private:
  Node* FirstPending() const {
    const auto found = std::find_if(graph_.nodes().begin(), graph_.nodes().end(),
                                    [](const Node* node) { return node->Is("ThawGradient"); });
    return found == graph_.nodes().end() ? nullptr : *found;
  }

  // An x must stay a tensor of its own, though it only forwards another.
  std::set<const Node*> PendingXs() const {
    std::set<const Node*> xs;
    for (const Node* node : graph_.nodes()) {
      if (!node->Is("ThawGradient")) continue;
      for (const Value& x : ArgumentOf(*node, "xs")) xs.insert(x.node);
    }
    return xs;
  }

  // A feed would cut the path, and silently lose all that flows through it.
  Status CheckPathIsNotFed(const Node& node) const {
    const std::vector<std::string>& path = node.attrs().Strings("path");
    for (const Node* feed : graph_.feeds) {
      if (!std::binary_search(path.begin(), path.end(), feed->name())) continue;
      return Unimplemented("cannot feed '", feed->name(), "': the gradient '", node.name(),
                           "' flows through it");
    }
    return OkStatus();
  }

  StatusOr<GradientFindings> Expand(Node& node) {
    THAW_RETURN_IF_ERROR(CheckPathIsNotFed(node));
    GradientFindings findings;
    if (node.num_outputs() == 0) findings.path = NamesOnPath(node);
    THAW_RETURN_IF_ERROR(RemovePlumbing(graph_, PendingXs()));

    const std::vector<Value> ys = ArgumentOf(node, "ys");
    const std::vector<Value> seeds = ArgumentOf(node, "seeds");
    const std::vector<Value> xs = ArgumentOf(node, "xs");
    THAW_REQUIRE(seeds.empty() || seeds.size() == ys.size(), Describe(node), " has ",
                 Count(std::ssize(seeds), "gradient"), " for ", Count(std::ssize(ys), "result"));
    const Activity activity(graph_, ys, xs);
    THAW_RETURN_IF_ERROR(activity.CheckDifferentiable());
    Backprop backprop(graph_, node, activity,
                      [this](const auto&... call) { return BuildCall(call...); });
    for (size_t i = 0; i < ys.size(); ++i) {
      backprop.Seed(ys[i], seeds.empty() ? std::nullopt : std::optional(seeds[i]));
    }
    THAW_RETURN_IF_ERROR(backprop.Sweep());
    backprop.mirror().set_subject(node);

    for (const Value& x : xs) {
      const std::optional<Cotangent> total = backprop.cotangents().Total(x);
      if (total && total->form == Cotangent::Form::kItems) {
        return Unimplemented("cannot differentiate by '", x.node->name(),
                             "', a list or a TensorArray");
      }
      findings.xs.push_back(
          {total ? total->dtype : DType::kInvalid, total && total->form == Cotangent::Form::kRows});
    }
    THAW_ASSIGN_OR_RETURN(std::vector<Value> outputs, Outputs(node, xs, backprop));
    graph_.Bypass(node, std::move(outputs));
    return findings;
  }

  std::vector<std::string> NamesOnPath(const Node& node) const {
    std::set<std::string> names;
    const Activity activity(graph_, ArgumentOf(node, "ys"), ArgumentOf(node, "xs"));
    for (const Node* active : activity.path()) {
      if (active->site == nullptr && !active->Is("_Deref")) names.insert(active->name());
    }
    return {names.begin(), names.end()};
  }

  // A value for each x, and then the indices of those that are sparse.
  StatusOr<std::vector<Value>> Outputs(const Node& node, const std::vector<Value>& xs,
                                       Backprop& backprop) {
    std::vector<Value> outputs;
    if (node.num_outputs() == 0) return outputs;
    const std::vector<int64_t>& sparse = node.attrs().Ints("sparse");
    const std::vector<DType>& types = node.attrs().Types("Tgradients");
    THAW_REQUIRE(types.size() == xs.size(), Describe(node), " must have a result for each x");
    Mirror& mirror = backprop.mirror();
    std::vector<Value> indices;
    for (int64_t i = 0; i < std::ssize(xs); ++i) {
      const std::optional<Cotangent> total = backprop.cotangents().Total(xs[i]);
      if (types[i] == DType::kResource) {
        outputs.push_back(xs[i]);
      } else if (!total) {
        const Value zero = mirror.Constant(Tensor::Zeros(types[i], {}));
        outputs.push_back(
            mirror.Add(mirror.base(), "Fill", {mirror.RecallShape(xs[i]), zero})->output());
      } else if (total->form == Cotangent::Form::kRows &&
                 std::count(sparse.begin(), sparse.end(), i) > 0) {
        Node* rows = mirror.Add(mirror.base(), "_UniqueRows",
                                {total->value, mirror.RecallShape(xs[i])}, TypeAttr(total->dtype));
        indices.push_back(rows->output(0));
        outputs.push_back(rows->output(1));
      } else {
        outputs.push_back(backprop.cotangents().DenseTotal(xs[i]).value);
      }
      THAW_REQUIRE(outputs.back().dtype() == types[i], Describe(node), ": gradient ", i, " is ",
                   outputs.back().dtype(), ", not ", types[i]);
    }
    outputs.insert(outputs.end(), indices.begin(), indices.end());
    THAW_REQUIRE(std::ssize(outputs) == node.num_outputs(), Describe(node),
                 ": with these feeds a gradient that was sparse is not");
    return outputs;
  }

  StatusOr<Graph> BuildCall(const std::string& name, const FunctionRef& function,
                            const std::vector<DType>& arguments) const {
    THAW_REQUIRE(depth_ < kDeepestGradient, "gradient functions are nested too deeply");
    const auto definition = library_.functions.find(function.name);
    THAW_REQUIRE(definition != library_.functions.end(), "its gradient function '", function.name,
                 "' is missing");
    std::vector<NodeDef> nodes;
    Request request;
    for (DType dtype : arguments) {
      request.feeds.push_back(Cat(name, "/argument_", nodes.size()));
      nodes.push_back({.name = request.feeds.back(),
                       .op = "Placeholder",
                       .attrs = {{"dtype", Attr::Of(dtype)}}});
    }
    nodes.push_back(
        {.name = name, .op = function.name, .inputs = request.feeds, .attrs = function.attrs});
    for (size_t i = 0; i < definition->second.signature.outputs.size(); ++i) {
      request.fetches.push_back(Cat(name, ":", i));
    }
    THAW_ASSIGN_OR_RETURN(Graph call,
                          Extract(library_, NodeIndex(nodes), graph_.registry(), request));
    THAW_RETURN_IF_ERROR(CheckRunnable(call));
    THAW_RETURN_IF_ERROR(StructureControlFlow(call));
    THAW_RETURN_IF_ERROR(Expander(call, library_, depth_ + 1).ExpandAll().status());
    return call;
  }

  Graph& graph_;
  const GraphDef& library_;
  int depth_;
};

}  // namespace

StatusOr<GradientFindings> ExpandGradients(Graph& graph, const GraphDef& library) {
  return Expander(graph, library, 0).ExpandAll();
}

}  // namespace thaw::impl
