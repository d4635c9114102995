#include "api/tensorflow/import.h"

#include <queue>
#include <set>

namespace thaw::impl::tf {
namespace {

class Importer {
 public:
  Importer(GraphState& graph, const GraphDef& source, const TF_ImportGraphDefOptions& options)
      : graph_(graph), source_(source), options_(options) {}

  TF_ImportGraphDefResults Run() {
    for (const auto& [name, function] : source_.functions) graph_.CheckFunction(function);
    for (const auto& [from, to] : options_.input_map) {
      if (from.second == kControlPort) {
        graph_.Own(to.oper);
      } else {
        graph_.Own(to);
      }
    }
    for (const TF_Operation* control : options_.controls) graph_.Own(control);
    NameOperations();

    // Calls are bound to the graph's own copies of their functions.
    std::vector<std::string_view> new_functions;
    for (const auto& entry : source_.functions) {
      if (graph_.library.functions.insert(entry).second) new_functions.push_back(entry.first);
    }
    try {
      return AddOperations();
    } catch (const StatusError&) {
      for (const std::string_view name : new_functions)
        graph_.library.functions.erase(std::string(name));
      throw;
    }
  }

 private:
  using Port = TF_ImportGraphDefOptions::Port;
  static constexpr int kControlPort = TF_ImportGraphDefOptions::kControlPort;

  void ChoosePrefix() {
    prefix_ = options_.prefix;
    if (prefix_.ends_with('/')) prefix_.pop_back();
    if (prefix_.empty()) return;
    CheckNodeName(prefix_);
    if (options_.uniquifies_prefix) prefix_ = graph_.FreeScope(prefix_);
    prefix_ += '/';
  }

  void NameOperations() {
    ChoosePrefix();
    for (const NodeDef& node : source_.nodes) {
      Require(index_.emplace(node.name, index_.size()).second, "two nodes are named '", node.name,
              "'");
    }
    for (const NodeDef& node : source_.nodes) {
      std::string name = prefix_ + node.name;
      if (options_.uniquifies_names && prefix_.empty() && graph_.HasScope(name)) {
        for (int number = 1; graph_.HasScope(name) || index_.contains(name); ++number)
          name = Cat(node.name, "_", number);
      }
      Require(graph_.Find(name) == nullptr, "the graph has an operation named '", name,
              "' already; import under a prefix");
      added_.push_back(std::make_unique<TF_Operation>(
          TF_Operation{.graph = &graph_,
                       .def = {std::move(name),
                               node.op,
                               {},
                               node.device.empty() ? options_.default_device : node.device,
                               node.attrs,
                               node.defect}}));
    }
  }

  TF_ImportGraphDefResults AddOperations() {
    for (const auto& operation : added_) {
      RenameInAttrs(operation->def.attrs);
      Report(nullptr, [&] { graph_.Bind(*operation); });
    }
    readers_.resize(added_.size());
    waiting_.resize(added_.size());
    for (size_t i = 0; i < added_.size(); ++i) Connect(i);
    const std::vector<size_t> order = Order();
    TF_ImportGraphDefResults results = Results();

    std::vector<std::unique_ptr<TF_Operation>> ordered;
    for (const size_t i : order) {
      InferShapes(*added_[i]);
      ordered.push_back(std::move(added_[i]));
    }
    if (graph_.operations().empty() || source_.producer < graph_.library.producer)
      graph_.library.producer = source_.producer;
    graph_.Adopt(std::move(ordered));
    graph_.library.gradient_functions.insert(source_.gradient_functions.begin(),
                                             source_.gradient_functions.end());
    graph_.has_imports = true;
    return results;
  }

  static const Attr* ListOf(const Attrs& attrs, std::string_view name, AttrKind kind) {
    const Attr* attr = attrs.Find(name);
    return attr != nullptr && attr->is_list() && attr->kind() == kind ? attr : nullptr;
  }

  void RenameInAttrs(Attrs& attrs) const {
    constexpr std::string_view kMark = "loc:@";
    if (const Attr* classes = ListOf(attrs, "_class", AttrKind::kString)) {
      std::vector<std::string> leaders = classes->list<std::string>();
      for (std::string& leader : leaders) {
        const auto found =
            leader.starts_with(kMark) ? index_.find(leader.substr(kMark.size())) : index_.end();
        if (found != index_.end()) leader = Cat(kMark, added_[found->second]->def.name);
      }
      attrs.Set("_class", Attr::ListOf(std::move(leaders)));
    }
    // Two imports of one loop must not share its frame.
    const Attr* frame = attrs.Find("frame_name");
    if (frame == nullptr || frame->is_list() || frame->kind() != AttrKind::kString) return;
    const bool may_repeat = prefix_.empty() && options_.uniquifies_names;
    attrs.Set("frame_name",
              Attr::String(Cat(prefix_, frame->get<std::string>(),
                               may_repeat ? Cat("_", graph_.operations().size()) : "")));
  }

  // What stands for an output of the source.
  TF_Output Resolve(const Port& port) const {
    if (const auto mapped = options_.input_map.find(port); mapped != options_.input_map.end())
      return mapped->second;
    const auto found = index_.find(port.first);
    Require(found != index_.end(), "the GraphDef has no node '", port.first, "'");
    const TF_Output output{added_[found->second].get(), port.second};
    if (port.second == kControlPort) return output;
    TF_Status outcome;
    Report(&outcome, [&] { graph_.Own(output); });
    Require(outcome.code == TF_OK, outcome.message);
    return output;
  }

  void Connect(size_t reader) {
    TF_Operation& operation = *added_[reader];
    bool follows_an_import = false;
    for (const std::string& input : source_.nodes[reader].inputs) {
      const TensorName name = TensorName::Parse(input);
      const Port port(name.node, name.is_control ? kControlPort : name.port.value_or(0));
      const TF_Output source = Resolve(port);
      const bool is_mapped = options_.input_map.contains(port);
      if (name.is_control) {
        AddControl(operation, source.oper);
      } else {
        AddInput(operation, source, is_mapped);
      }
      if (is_mapped || source.oper->def.op.ends_with("NextIteration")) continue;
      readers_[index_.at(name.node)].push_back(reader);
      ++waiting_[reader];
      follows_an_import = true;
    }
    if (follows_an_import) return;  // It inherits these.
    for (TF_Operation* control : options_.controls) AddControl(operation, control);
  }

  static void AddControl(TF_Operation& operation, TF_Operation* control) {
    if (std::ranges::count(operation.controls, control) == 0) operation.controls.push_back(control);
  }

  void AddInput(TF_Operation& operation, TF_Output source, bool is_mapped) const {
    const size_t index = operation.inputs.size();
    operation.inputs.push_back(source);
    if (index >= operation.call.input_types.size()) return;
    const DType wanted = operation.call.input_types[index];
    DType& given = graph_.Own(source).dtype;
    if (given == DType::kInvalid) given = wanted;  // The output of an unknown op.
    Require(!is_mapped || given == wanted, "node '", operation.def.name, "' needs ", wanted,
            ", but its input is mapped to '", NameOf(source), "', which is ", given);
  }

  // Each node after its inputs, back edges aside, and otherwise as in the source.
  std::vector<size_t> Order() {
    std::priority_queue<size_t, std::vector<size_t>, std::greater<>> ready;
    for (size_t i = 0; i < added_.size(); ++i) {
      if (waiting_[i] == 0) ready.push(i);
    }
    std::vector<size_t> order;
    while (!ready.empty()) {
      order.push_back(ready.top());
      ready.pop();
      for (const size_t reader : readers_[order.back()]) {
        if (--waiting_[reader] == 0) ready.push(reader);
      }
    }
    for (size_t i = 0; i < added_.size(); ++i) {
      Require(waiting_[i] == 0, "node '", source_.nodes[i].name, "' is in a cycle, or after one");
    }
    return order;
  }

  void InferShapes(TF_Operation& operation) {
    graph_.InferShapes(operation).IgnoreError();
    const Attr* noted = ListOf(operation.def.attrs, "_output_shapes", AttrKind::kShape);
    if (noted == nullptr) return;
    for (size_t i = 0; i < std::min<size_t>(noted->size(), operation.outputs.size()); ++i) {
      TF_Operation::Output& output = operation.outputs[i];
      if (kHandles.contains(output.dtype)) continue;
      output.facts.shape = MergeShapes(output.facts.shape, noted->list<PartialShape>()[i])
                               .value_or(output.facts.shape);
    }
  }

  TF_ImportGraphDefResults Results() const {
    TF_ImportGraphDefResults results;
    for (const Port& port : options_.returned_outputs) results.outputs.push_back(Resolve(port));
    for (const std::string& name : options_.returned_operations) {
      Require(index_.contains(name), "the GraphDef has no node '", name, "'");
      results.operations.push_back(added_[index_.at(name)].get());
    }
    for (const auto& [port, target] : options_.input_map) {
      if (const auto found = index_.find(port.first); found != index_.end()) {
        const TF_Operation& operation = *added_[found->second];
        if (operation.call.op == nullptr || port.second < std::ssize(operation.outputs)) continue;
      }
      results.missing_names.push_back(std::make_unique<const std::string>(port.first));
      results.missing_name_pointers.push_back(results.missing_names.back()->c_str());
      results.missing_ports.push_back(port.second);
    }
    return results;
  }

  GraphState& graph_;
  const GraphDef& source_;
  const TF_ImportGraphDefOptions& options_;
  std::string prefix_;
  std::map<std::string_view, size_t, std::less<>> index_;  // By the name in the source.
  // These three are in the order of the source.
  std::vector<std::unique_ptr<TF_Operation>> added_;
  std::vector<std::vector<size_t>> readers_;
  std::vector<int> waiting_;
};

}  // namespace

TF_ImportGraphDefResults Import(GraphState& graph, const GraphDef& source,
                                const TF_ImportGraphDefOptions& options) {
  return Importer(graph, source, options).Run();
}

}  // namespace thaw::impl::tf
