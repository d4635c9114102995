#include "graph/extract.h"

#include <set>
#include <utility>

#include "graph/scope.h"

namespace thaw::impl {
namespace {

constexpr std::string_view kRefSuffix = ":ref";

// A node whose dtype may be unknown, as that of an unknown op's output is.
Node* AddUnchecked(Graph& graph, std::string_view op, std::string name, DType dtype) {
  return graph.Add({.op = graph.registry().FindOp(op),
                    .name = std::move(name),
                    .attrs = TypeAttr(dtype),
                    .output_types = {dtype}});
}

class Extractor {
 public:
  Extractor(Graph& graph, const GraphDef& source, const NodeIndex& index)
      : graph_(graph), source_(source), index_(index), scope_(graph, source, index) {}

  // Reports every bad name at once.
  Status Extract(const Request& request) {
    for (const std::string& name : request.feeds) Note("feed", name, AddFeed(name));
    for (const std::string& name : request.fetches) Note("fetch", name, AddFetch(name));
    for (const std::string& name : request.targets) Note("run", name, AddTarget(name));
    if (!problems_.empty()) return {first_code_, Join(problems_, "\n")};
    THAW_RETURN_IF_ERROR(scope_.Connect());
    TypeFeedsByTheirReaders();
    return OkStatus();
  }

 private:
  void Note(std::string_view verb, std::string_view name, const Status& status) {
    if (status.ok()) return;
    if (problems_.empty()) first_code_ = status.code();
    problems_.push_back(Cat("cannot ", verb, " '", name, "': ", MessageOf(status)));
  }

  Status AddFeed(const std::string& name) {
    const TensorName parsed = TensorName::Parse(name);
    const int port = parsed.port.value_or(0);
    THAW_REQUIRE(fed_.emplace(parsed.node, port).second, "that tensor is fed twice");
    // A scratch copy of the node tells the dtype, without bringing in its inputs.
    Graph scratch(graph_.registry());
    THAW_ASSIGN_OR_RETURN(const Value fed, Scope(scratch, source_, index_).Output(name));
    Node* feed = AddUnchecked(graph_, "_Feed", std::string(parsed.node), fed.dtype());
    feed->source_op = fed.node->source_op;
    const bool declares_shape = fed.node->defect.ok() && feed->source_op.starts_with("Placeholder");
    feed->call.attrs.Set(
        "shape", declares_shape ? fed.node->attrs().Get("shape") : Attr::Of(PartialShape()));
    graph_.feeds.push_back(feed);
    scope_.Substitute(parsed.node, port, feed->output());
    return OkStatus();
  }

  Status AddFetch(std::string_view name) {
    const bool wants_handle = name.ends_with(kRefSuffix);
    THAW_ASSIGN_OR_RETURN(
        const Value value,
        scope_.Output(name.substr(0, name.size() - (wants_handle ? kRefSuffix.size() : 0))));
    Node* fetch =
        AddUnchecked(graph_, wants_handle ? "_Hold" : "_Fetch", std::string(name), value.dtype());
    fetch->inputs = {value};
    fetch->call.input_types = {value.dtype()};
    fetch->source_op = value.node->source_op;
    graph_.fetches.push_back(fetch);
    return OkStatus();
  }

  Status AddTarget(std::string_view name) {
    THAW_ASSIGN_OR_RETURN(Node * target, scope_.Control(TensorName::Parse(name).node));
    graph_.targets.push_back(target);
    return OkStatus();
  }

  // The output of an unknown op can be fed too: those who read it know its dtype.
  void TypeFeedsByTheirReaders() {
    for (Node* node : scope_.nodes()) {
      if (!node->defect.ok()) continue;
      for (size_t i = 0; i < node->inputs.size(); ++i) {
        Node& producer = *node->inputs[i].node;
        if (!producer.Is("_Feed") || producer.output().dtype() != DType::kInvalid) continue;
        producer.call.output_types = {node->call.input_types[i]};
      }
    }
  }

  Graph& graph_;
  const GraphDef& source_;
  const NodeIndex& index_;
  Scope scope_;
  std::set<std::pair<std::string_view, int>> fed_;
  std::vector<std::string> problems_;
  StatusCode first_code_ = StatusCode::kOk;
};

}  // namespace

StatusOr<Graph> Extract(const GraphDef& source, const NodeIndex& index, const Registry& registry,
                        const Request& request, const CallReview& review) {
  Graph graph(registry);
  THAW_RETURN_IF_ERROR(Extractor(graph, source, index).Extract(request));
  THAW_RETURN_IF_ERROR(InlineFunctions(graph, source, review));
  THAW_RETURN_IF_ERROR(graph.Tidy());
  return graph;
}

}  // namespace thaw::impl
