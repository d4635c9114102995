#include "graph/autodiff/mirror.h"

#include <algorithm>

#include "graph/guard.h"

namespace thaw::impl {
namespace {

// At most one argument of `op` may be a list: it takes the inputs that the others leave.
Attrs InferAttrs(const OpSchema& op, const std::vector<Value>& inputs, const Attrs& given) {
  Attrs attrs;
  for (const auto& [name, value] : given) {
    if (op.FindAttr(name) != nullptr) attrs.Set(name, value);
  }
  auto next = inputs.begin();
  const int64_t list_size = std::ssize(inputs) - std::ssize(op.inputs) + 1;
  for (const ArgSchema& arg : op.inputs) {
    const bool is_type_list = !arg.type_attr.empty() && op.FindAttr(arg.type_attr)->is_list;
    int64_t count = is_type_list || !arg.count_attr.empty() ? list_size : 1;
    if (!arg.count_attr.empty() && attrs.Has(arg.count_attr)) count = attrs.Int(arg.count_attr);
    if (count < 0 || count > inputs.end() - next) {
      throw StatusError(Internal("a gradient gives ", op.name, " too few inputs"));
    }
    std::vector<DType> types;
    for (const auto end = next + count; next != end; ++next) types.push_back(next->dtype());
    if (!arg.count_attr.empty()) attrs.Set(arg.count_attr, Attr::Int(count));
    if (is_type_list) {
      attrs.Set(arg.type_attr, Attr::ListOf(std::move(types)));
    } else if (!arg.type_attr.empty() && count > 0) {
      attrs.Set(arg.type_attr, Attr::Of(types[0]));
    }
  }
  return attrs;
}

}  // namespace

Mirror::Mirror(Graph& graph, const Node& anchor)
    : graph_(graph), anchor_(anchor), subject_(&anchor), base_{anchor.loop, anchor.guard} {
  for (Node* node : graph.nodes()) {
    if (node->Is("_Branch") && node->attrs().String("test") == "not_negative") {
      has_value_[node->inputs[0].node] = node;
    }
  }
}

Node* Mirror::Add(const Region& region, std::string_view op, std::vector<Value> inputs,
                  Attrs attrs) {
  const OpSchema* schema = graph_.registry().FindOp(op);
  if (schema == nullptr) {
    throw StatusError(NotFound("a gradient needs the op ", op, ", which this build lacks"));
  }
  attrs = InferAttrs(*schema, inputs, attrs);
  Node* node = graph_.AddLike(*subject_, op, std::move(attrs), std::move(inputs));
  std::vector<DType> found;
  for (const Value& input : node->inputs) found.push_back(input.dtype());
  if (found != node->call.input_types) {
    throw StatusError(
        InvalidArgument(op, " takes ", node->call.input_types, ", but is given ", found));
  }
  node->call.name = Cat(anchor_.name(), "/", subject_->name(), "_grad/", op);
  node->source_op = op;
  node->loop = region.loop;
  node->guard = region.guard;
  return node;
}

Value Mirror::Constant(Tensor value) {
  return graph_.AddConstant(anchor_.name(), std::move(value));
}

bool Mirror::IsMirrored(const Loop* loop) const {
  return loop != base_.loop && IsWithin(loop, base_.loop);
}

// What must hold outside a loop for it to run. Tapes balance only if every push is under it.
Guard Mirror::EntryGuard(const Loop* loop) const {
  Guard guard;
  for (; IsMirrored(loop); loop = loop->parent) {
    if (loop->repeat == nullptr) {
      throw StatusError(
          Unimplemented("cannot differentiate '", loop->name, "', a frame that is no loop"));
    }
    Guard outer = loop->repeat->guard;
    std::erase_if(outer,
                  [loop](const Condition& test) { return IsWithin(test.selector->loop, loop); });
    guard = Conjoin(guard, outer);
  }
  return guard;
}

Region Mirror::ForwardRegion(const Value& value) {
  const Node& node = *value.node;
  Region region{node.loop, Conjoin(node.guard, EntryGuard(node.loop))};
  if (const auto selector = has_value_.find(&node);
      selector != has_value_.end() && value.port == 0) {
    region.guard = Conjoin(region.guard, {{selector->second, 1}});
  }
  return region;
}

Region Mirror::LoopRegion(const Loop& forward) {
  return Reflect(Region{forward.repeat->loop, EntryGuard(&forward)});
}

Region Mirror::RegionAround(const Loop& forward) {
  return Reflect(Region{forward.parent, EntryGuard(&forward)});
}

Region Mirror::Reflect(const Region& forward) {
  Region backward{Reflect(forward.loop), base_.guard};
  for (const Condition& test : forward.guard) {
    backward.guard = Conjoin(backward.guard, {{Reflect(test.selector), test.choice}});
  }
  return backward;
}

Loop* Mirror::Reflect(Loop* loop) {
  if (!IsMirrored(loop)) return base_.loop;
  if (!loops_.contains(loop)) {
    loops_[loop] = graph_.AddLoop(Cat(anchor_.name(), "/", loop->name), Reflect(loop->parent));
  }
  return loops_[loop];
}

Node* Mirror::Reflect(Node* selector) {
  if (!IsMirrored(selector->loop)) return selector;
  if (!selectors_.contains(selector)) {
    selectors_[selector] = Add(BackwardRegion(selector->output()), "_Branch",
                               {Recall(selector->inputs[0])}, selector->attrs());
  }
  return selectors_[selector];
}

Node* Mirror::HasEarlierIteration(const Loop& forward) {
  if (has_earlier_.contains(&forward)) return has_earlier_[&forward];
  const Region whole{forward.repeat->loop, EntryGuard(&forward)};
  Node* next = Add({whole.loop, forward.repeat->guard}, "_Hold", {Constant(Tensor::Scalar(true))});
  Node* is_later = Add(whole, "_Carry", {Constant(Tensor::Scalar(false)), next->output()});
  Region backward = Reflect(whole);
  Node* selector = Add(backward, "_Branch", {Recall(is_later->output())},
                       {{"test", Attr::String("bool")}, {"choices", Attr::Int(2)}});
  backward.guard.push_back({selector, 1});
  backward.loop->repeat = Add(backward, "_Repeat", {});
  return has_earlier_[&forward] = selector;
}

Value Mirror::Recall(const Value& value) {
  if (!IsMirrored(value.node->loop)) return value;
  if (value.constant() != nullptr) return Constant(*value.constant());
  const Key key{value.node, value.port};
  if (recalled_.contains(key)) return recalled_[key];
  const Value tape = Add({base_.loop}, "_Tape", {})->output();
  Node* push = Add(ForwardRegion(value), "_Push", {tape, value});
  Node* pop = Add(BackwardRegion(value), "_Pop", {tape}, TypeAttr(value.dtype()));
  pop->controls = {push};
  return recalled_[key] = pop->output();
}

// A measure of one tensor is taken where that is made, once for all who ask.
Value Mirror::AddForward(const Value& user, std::string_view op, std::vector<Value> inputs,
                         Attrs attrs) {
  if (inputs.size() != 1 || attrs.begin() != attrs.end()) {
    return Add(ForwardRegion(user), op, std::move(inputs), std::move(attrs))->output();
  }
  const std::pair key(Key{inputs[0].node, inputs[0].port}, std::string(op));
  if (!measured_.contains(key))
    measured_[key] = Add(ForwardRegion(inputs[0]), op, inputs)->output();
  return measured_[key];
}

Value Mirror::RecallShape(const Value& value) {
  // What is held has one reader, which takes it.
  if (value.node->Is("_Hold")) return RecallShape(value.node->inputs[0]);
  if (value.dtype() == DType::kResource)
    return Recall(AddForward(value, "VariableShape", {value}, {}));
  const Node& node = *value.node;
  const bool is_ref =
      node.defect.ok() && !node.Is(kHandledByExecutor) && node.call.output_arg(value.port).is_ref;
  return Recall(
      AddForward(value, "Shape", {is_ref ? AddForward(value, "_Deref", {value}, {}) : value}, {}));
}

}  // namespace thaw::impl
