#include "graph/autodiff/op_gradient.h"

#include <algorithm>

#include "core/gradient.h"

namespace thaw::impl {
namespace {

class NodeGradientContext final : public GradientContext {
 public:
  NodeGradientContext(Node& node, const Activity& activity, Mirror& mirror, Cotangents& cotangents)
      : node_(node),
        activity_(activity),
        mirror_(mirror),
        cotangents_(cotangents),
        region_(mirror.BackwardRegion(node.output())) {}

  const OpCall& call() const override { return node_.call; }
  Term input(int index) override { return Wrap(node_.inputs.at(index), true); }
  Term output(int index) override { return Wrap(node_.output(index), true); }
  Term gradient(int index) override {
    return Wrap(cotangents_.DenseTotal(node_.output(index)).value);
  }
  bool has_gradient(int index) const override {
    return cotangents_.Total(node_.output(index)).has_value();
  }
  bool wants(int input) const override { return activity_.DependsOnX(node_.inputs.at(input)); }

  void Set(int input, Term gradient) override {
    const bool is_items = gradient.dtype() == DType::kVariant;
    if (!wants(input)) return;
    const DType expected = node_.inputs[input].dtype();
    if (!is_items && expected != DType::kResource && gradient.dtype() != expected) {
      throw StatusError(
          Internal("input ", input, " is ", expected, ", but its gradient is ", gradient.dtype()));
    }
    Contribute(input, {is_items ? Cotangent::Form::kItems : Cotangent::Form::kDense,
                       Backward(gradient), gradient.dtype()});
  }

  void SetRows(int input, Term indices, Term values) override {
    if (!wants(input)) return;
    Contribute(input,
               {Cotangent::Form::kRows, Backward(Op("_Rows", {indices, values})), values.dtype()});
  }

  std::vector<Term> Ops(std::string_view op, std::vector<Term> inputs, Attrs attrs) override {
    const OpSchema* schema = mirror_.registry().FindOp(op);
    if (schema != nullptr && schema->Is(kShapeOnly) && inputs.size() == 1 &&
        terms_[inputs[0].id].is_forward) {
      return {ForwardOp(op, std::move(inputs), std::move(attrs))};
    }
    std::vector<Value> values;
    values.reserve(inputs.size());
    for (const Term& input : inputs) values.push_back(Backward(input));
    Node* added = mirror_.Add(region_, op, std::move(values), std::move(attrs));
    std::vector<Term> outputs(added->num_outputs());
    for (int i = 0; i < added->num_outputs(); ++i) outputs[i] = Wrap(added->output(i));
    return outputs;
  }

  Term ForwardOp(std::string_view op, std::vector<Term> inputs, Attrs attrs) override {
    std::vector<Value> values;
    for (const Term& input : inputs) {
      const Entry& entry = terms_[input.id];
      if (!entry.is_forward && entry.value.constant() == nullptr) {
        throw StatusError(Internal(op, " cannot read a gradient in the forward pass"));
      }
      values.push_back(entry.value);
    }
    return Wrap(mirror_.AddForward(node_.output(), op, std::move(values), std::move(attrs)), true);
  }

  Term Constant(Tensor value) override { return Wrap(mirror_.Constant(std::move(value))); }
  DType TypeOf(Term term) const override { return terms_[term.id].value.dtype(); }
  const Tensor* ValueOf(Term term) const override { return terms_[term.id].value.constant(); }

 private:
  struct Entry {
    Value value;
    bool is_forward;
  };

  Term Wrap(Value value, bool is_forward = false) {
    terms_.push_back({value, is_forward});
    return {this, static_cast<int>(terms_.size()) - 1};
  }

  Value Backward(Term term) {
    const Entry& entry = terms_[term.id];
    return entry.is_forward ? mirror_.Recall(entry.value) : entry.value;
  }

  void Contribute(int input, Cotangent term) {
    cotangents_.Add(node_.inputs[input], term, region_);
  }

  Node& node_;
  const Activity& activity_;
  Mirror& mirror_;
  Cotangents& cotangents_;
  Region region_;
  std::vector<Entry> terms_;
};

}  // namespace

Status AddOpGradient(Node& node, const Activity& activity, Mirror& mirror, Cotangents& cotangents) {
  NodeGradientContext context(node, activity, mirror, cotangents);
  return node.call.op->gradient(context);
}

}  // namespace thaw::impl
