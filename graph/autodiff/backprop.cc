#include "graph/autodiff/backprop.h"

#include <algorithm>
#include <utility>

#include "core/convert.h"
#include "graph/autodiff/op_gradient.h"
#include "graph/autodiff/splice.h"
#include "graph/guard.h"

namespace thaw::impl {
namespace {

using Form = Cotangent::Form;

const std::vector<ScheduleItem>& ItemsOfLoop(const std::vector<ScheduleItem>& all,
                                             const Loop* loop) {
  if (loop == nullptr) return all;
  const std::vector<ScheduleItem>& siblings = ItemsOfLoop(all, loop->parent);
  return std::find_if(siblings.begin(), siblings.end(),
                      [loop](const ScheduleItem& item) { return item.loop == loop; })
      ->body;
}

bool ArmsAreExclusive(const Node& merge) {
  for (auto arm = merge.inputs.begin(); arm != merge.inputs.end(); ++arm) {
    const auto excludes = [&](const Value& other) {
      return AreExclusive(arm->node->guard, other.node->guard);
    };
    if (!std::all_of(merge.inputs.begin(), arm, excludes)) return false;
  }
  return true;
}

}  // namespace

Backprop::Backprop(Graph& graph, const Node& anchor, const Activity& activity,
                   CallBuilder build_call)
    : graph_(graph),
      activity_(activity),
      build_call_(std::move(build_call)),
      schedule_(Schedule(graph)),
      mirror_(graph, anchor),
      cotangents_(mirror_) {
  for (const Node* node : activity.path()) loops_on_path_.insert(node->loop);
}

void Backprop::Seed(const Value& y, std::optional<Value> gradient) {
  if (!activity_.DependsOnX(y) || y.dtype() == DType::kResource) return;
  if (cotangents_.IsContainer(y)) {
    throw StatusError(
        Unimplemented("cannot differentiate '", y.node->name(), "', a list or a TensorArray"));
  }
  if (!gradient) {
    const Value one = mirror_.Constant(Convert(Tensor::Scalar(1.0), y.dtype()));
    gradient = mirror_.Add(mirror_.base(), "Fill", {mirror_.RecallShape(y), one})->output();
  }
  cotangents_.Add(y, {Form::kDense, *gradient, gradient->dtype()}, mirror_.base());
}

Status Backprop::Sweep() {
  THAW_RETURN_IF_ERROR(schedule_.status());
  return SweepItems(ItemsOfLoop(*schedule_, mirror_.base().loop));
}

Status Backprop::SweepItems(const std::vector<ScheduleItem>& items) {
  for (auto item = items.rbegin(); item != items.rend();
       ++item) {  // NOLINT(modernize-loop-convert)
    if (item->loop != nullptr) {
      THAW_RETURN_IF_ERROR(SweepLoop(*item->loop, item->body));
    } else if (activity_.IsOnPath(*item->node)) {
      mirror_.set_subject(*item->node);
      const Status status = Catching([&] { return SweepNode(*item->node); });
      if (!status.ok()) return WithContext(status, "cannot differentiate " + Describe(*item->node));
    }
  }
  return OkStatus();
}

Status Backprop::SweepLoop(const Loop& loop, const std::vector<ScheduleItem>& body) {
  if (!loops_on_path_.contains(&loop)) return OkStatus();
  THAW_REQUIRE(loop.repeat != nullptr, "cannot differentiate '", loop.name,
               "', a frame that is no loop");
  mirror_.set_subject(*loop.repeat);
  mirror_.HasEarlierIteration(loop);
  for (const ScheduleItem& item : body) {
    if (item.node != nullptr && item.node->Is("_Carry") && activity_.IsOnPath(*item.node)) {
      OpenCarry(*item.node);
    }
  }
  return SweepItems(body);
}

Status Backprop::SweepNode(Node& node) {
  if (node.Is("_Carry")) {
    CloseCarry(node);
    return OkStatus();
  }
  bool has_gradient = false;
  for (int i = 0; i < node.num_outputs(); ++i)
    has_gradient |= cotangents_.Total(node.output(i)).has_value();
  if (!has_gradient) return OkStatus();

  if (node.Is("_DeclaredGradient")) return CallDeclaredGradient(node);
  if (node.Is("Merge")) {
    SweepMerge(node);
  } else if (node.Is("_SumHeld")) {
    for (const Value& term : node.inputs) Pass(node.output(), term);
  } else if (PassesGradients(node)) {
    for (int i = 0; i < node.num_outputs(); ++i) Pass(node.output(i), node.inputs[i]);
  } else {
    return AddOpGradient(node, activity_, mirror_, cotangents_);
  }
  return OkStatus();
}

void Backprop::Pass(const Value& from, const Value& to) {
  const std::optional<Cotangent> total = cotangents_.Total(from);
  if (total && activity_.DependsOnX(to)) cotangents_.Add(to, *total, mirror_.BackwardRegion(from));
}

// Each arm takes the gradient under its own guard. Where several can hold at once, the
// Merge's index says which one was used.
void Backprop::SweepMerge(Node& merge) {
  const Region region = mirror_.BackwardRegion(merge.output());
  Node* chosen = nullptr;
  if (!ArmsAreExclusive(merge)) {
    chosen = mirror_.Add(
        region, "_Branch", {mirror_.Recall(merge.output(1))},
        {{"test", Attr::String("index")}, {"choices", Attr::Int(std::ssize(merge.inputs))}});
  }
  for (int i = 0; i < std::ssize(merge.inputs); ++i) {
    Region arm = region;
    if (chosen != nullptr) arm.guard.push_back({chosen, i});
    cotangents_.Add(merge.inputs[i], *cotangents_.Total(merge.output()), std::move(arm));
  }
}

// The backward loop carries the gradient of the forward variable's next value. Its first
// iteration mirrors the one that made no next value, so its initial value is never read.
void Backprop::OpenCarry(Node& carry) {
  if (carry.output().dtype() == DType::kResource) {
    throw StatusError(Unimplemented("cannot differentiate ", Describe(carry),
                                    ": it names another variable in each iteration"));
  }
  mirror_.set_subject(carry);
  const bool is_items = cotangents_.IsContainer(carry.output());
  const DType dtype = is_items ? DType::kVariant : carry.output().dtype();
  const Value unread = mirror_.Constant(Tensor::Zeros(dtype, {}));
  const Region region = mirror_.LoopRegion(*carry.loop);
  Node* backward = backward_carries_[&carry] = mirror_.Add(region, "_Carry", {unread, unread});
  cotangents_.Add(carry.inputs[1],
                  {is_items ? Form::kItems : Form::kDense, backward->output(), dtype}, region);
}

void Backprop::CloseCarry(Node& carry) {
  const Cotangent total = cotangents_.DenseTotal(carry.output());
  const auto hold_if_earlier_is = [&](int choice) {
    Region region = mirror_.LoopRegion(*carry.loop);
    region.guard = Conjoin(region.guard, {{mirror_.HasEarlierIteration(*carry.loop), choice}});
    return mirror_.Add(region, "_Hold", {total.value})->output();
  };
  backward_carries_[&carry]->inputs[1] = hold_if_earlier_is(1);
  const Region around = mirror_.RegionAround(*carry.loop);
  Node* exit = mirror_.Add(around, "_Exit", {hold_if_earlier_is(0)});
  if (activity_.DependsOnX(carry.inputs[0])) {
    cotangents_.Add(carry.inputs[0], {total.form, exit->output(), total.dtype}, around);
  }
}

// Its inputs are a function's results and then its arguments. The gradient function takes
// the arguments and then the gradients of the results.
Status Backprop::CallDeclaredGradient(Node& node) {
  const std::vector<Value> arguments(node.inputs.begin() + node.num_outputs(), node.inputs.end());
  std::vector<Value> inputs;
  inputs.reserve(node.inputs.size());
  for (const Value& argument : arguments) inputs.push_back(mirror_.Recall(argument));
  for (int i = 0; i < node.num_outputs(); ++i)
    inputs.push_back(cotangents_.DenseTotal(node.output(i)).value);
  std::vector<DType> types;
  types.reserve(inputs.size());
  for (const Value& input : inputs) types.push_back(input.dtype());
  THAW_ASSIGN_OR_RETURN(const Graph call, build_call_(node.name() + "_grad",
                                                      node.attrs().Function("gradient"), types));

  const Region region = mirror_.BackwardRegion(node.output());
  const std::vector<Value> results = Splice(call, inputs, graph_, region);
  THAW_REQUIRE(results.size() == arguments.size(), "its gradient function returns ",
               Count(std::ssize(results), "tensor"), " for ",
               Count(std::ssize(arguments), "argument"));
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (!activity_.DependsOnX(arguments[i]) || results[i].dtype() == DType::kResource) continue;
    if (cotangents_.IsContainer(arguments[i]))
      return Unimplemented("its gradient function takes a list");
    cotangents_.Add(arguments[i], {Form::kDense, results[i], results[i].dtype()}, region);
  }
  return OkStatus();
}

}  // namespace thaw::impl
