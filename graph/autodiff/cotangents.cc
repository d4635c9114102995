#include "graph/autodiff/cotangents.h"

#include "graph/guard.h"

namespace thaw::impl {

using Form = Cotangent::Form;

bool Cotangents::IsContainer(Value value) {
  if (value.dtype() != DType::kFloat) return value.dtype() == DType::kVariant;
  std::vector<Key> passed;
  while (!is_flow_.contains({value.node, value.port})) {
    const Node& node = *value.node;
    const bool forwards =
        node.Is(kForwards) || (node.Is(kHandledByExecutor) && !node.inputs.empty());
    if (forwards && node.defect.ok() && value.port < std::ssize(node.inputs)) {
      passed.emplace_back(&node, value.port);
      value = node.inputs[value.port];
    } else {
      is_flow_[{&node, value.port}] = !forwards && node.defect.ok() &&
                                      node.call.output_arg(value.port).name.starts_with("flow");
    }
  }
  const bool is_flow = is_flow_[{value.node, value.port}];
  for (const Key& key : passed) is_flow_[key] = is_flow;
  return is_flow;
}

void Cotangents::Add(const Value& of, Cotangent term, Region region) {
  parts_[{of.node, of.port}][term.form].push_back({term, std::move(region)});
}

Value Cotangents::ShapeForZeros(const Value& of, Form form) {
  return form == Form::kDense ? mirror_.RecallShape(of)
                              : mirror_.Constant(Tensor(DType::kInt32, {0}));
}

// Contributions from inside a loop are added up in place, as the backward loop makes them.
Value Cotangents::Accumulate(const Value& of, const std::vector<const Contribution*>& parts) {
  const Region region = mirror_.BackwardRegion(of);
  const Cotangent& first = parts[0]->term;
  const Value accumulator = mirror_.Add(region, "_Accumulator", {})->output();
  Node* total = mirror_.Add(region, "_Accumulated", {accumulator, ShapeForZeros(of, first.form)},
                            TypeAttr(first.value.dtype()));
  for (const Contribution* part : parts) {
    total->controls.push_back(
        mirror_.Add(part->region, "_Accumulate", {accumulator, part->term.value}));
  }
  return total->output();
}

Cotangent Cotangents::Sum(const Value& of, const std::vector<Contribution>& parts) {
  const Region region = mirror_.BackwardRegion(of);
  std::vector<Value> terms;
  std::vector<Guard> guards;
  std::vector<const Contribution*> from_loops;
  bool is_conditional = false;
  for (const Contribution& part : parts) {
    if (!IsWithin(region.loop, part.region.loop)) {
      from_loops.push_back(&part);
      continue;
    }
    const Region both{region.loop, Conjoin(region.guard, part.region.guard)};
    const bool is_certain = both.guard == region.guard;
    terms.push_back(is_certain ? part.term.value
                               : mirror_.Add(both, "_Hold", {part.term.value})->output());
    guards.push_back(both.guard);
    is_conditional = is_conditional || !is_certain;
  }
  if (!from_loops.empty()) {
    terms.push_back(Accumulate(of, from_loops));
    guards.push_back(region.guard);
  }

  Cotangent sum = parts[0].term;
  if (!is_conditional && terms.size() == 1) {
    sum.value = terms[0];
  } else if (!is_conditional && sum.form == Form::kDense) {
    sum.value = mirror_.Add(region, "AddN", std::move(terms))->output();
  } else {
    const bool may_be_none = !CoverEveryCase(std::move(guards), region.guard);
    terms.insert(terms.begin(), ShapeForZeros(of, may_be_none ? sum.form : Form::kItems));
    sum.value = mirror_.Add(region, "_SumHeld", std::move(terms))->output();
  }
  return sum;
}

Cotangent Cotangents::Densify(const Value& of, const Cotangent& term) {
  if (term.form != Form::kRows) return term;
  Node* dense = mirror_.Add(mirror_.BackwardRegion(of), "_DenseRows",
                            {term.value, mirror_.RecallShape(of)}, TypeAttr(term.dtype));
  return {Form::kDense, dense->output(), term.dtype};
}

std::optional<Cotangent> Cotangents::Total(const Value& of) {
  const Key key{of.node, of.port};
  if (totals_.contains(key)) return totals_[key];
  if (!parts_.contains(key)) return std::nullopt;
  std::optional<Cotangent> total;
  for (const auto& [form, parts] : parts_[key]) {
    const Cotangent sum = Sum(of, parts);
    if (!total) {
      total = sum;
    } else if (form == Form::kRows) {
      total->value =
          mirror_.Add(mirror_.BackwardRegion(of), "AddN", {total->value, Densify(of, sum).value})
              ->output();
    } else {
      throw StatusError(Unimplemented("the flow of a TensorArray is also used as a number"));
    }
  }
  return totals_[key] = *total;
}

Cotangent Cotangents::DenseTotal(const Value& of) {
  if (const std::optional<Cotangent> total = Total(of)) return Densify(of, *total);
  const Region region = mirror_.BackwardRegion(of);
  if (IsContainer(of)) {
    return {Form::kItems, mirror_.Add(region, "_NoGradient", {})->output(), DType::kVariant};
  }
  const Value zero = mirror_.Constant(Tensor::Zeros(of.dtype(), {}));
  return {Form::kDense, mirror_.Add(region, "Fill", {mirror_.RecallShape(of), zero})->output(),
          of.dtype()};
}

}  // namespace thaw::impl
