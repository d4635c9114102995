// A gradient adds ordinary ops to the graph. Include thaw/custom_op.h.
#ifndef THAW_CUSTOM_OP_GRADIENT_H_
#define THAW_CUSTOM_OP_GRADIENT_H_

#include <memory>

#include "thaw/custom_op/contexts.h"

namespace thaw::plugin {

class GradientContext;

// A tensor of the graph.
struct Term {
  GradientContext* context;
  ThawTerm id;
};

// An attribute for an op that a gradient adds: {"axis", 1}, {"padding", "SAME"}.
class Attr {
 public:
  template <typename T, typename = std::enable_if_t<std::is_arithmetic_v<T>>>
  Attr(const char* name, T value) {
    if constexpr (std::is_floating_point_v<T>) {
      Hold(name, THAW_ATTR_FLOAT, std::vector{static_cast<float>(value)});
    } else {
      Hold(name, std::is_same_v<T, bool> ? THAW_ATTR_BOOL : THAW_ATTR_INT,
           std::vector{static_cast<int64_t>(value)});
    }
  }
  Attr(const char* name, std::vector<int64_t> values) {
    Hold(name, THAW_ATTR_INT, std::move(values));
    attr_.is_list = 1;
  }
  Attr(const char* name, std::string value) {
    text_ = std::make_shared<const std::string>(std::move(value));
    Hold(name, THAW_ATTR_STRING, std::vector{ThawString{text_->data(), text_->size()}});
  }
  explicit Attr(const ThawAttr& attr) : attr_(attr) {}
  static Attr DType(const char* name, int dtype) {
    Attr attr(name, dtype);
    attr.attr_.kind = THAW_ATTR_TYPE;
    return attr;
  }

  const ThawAttr& ToC() const { return attr_; }

 private:
  template <typename T>
  void Hold(const char* name, int kind, std::vector<T> values) {
    const auto held = std::make_shared<const std::vector<T>>(std::move(values));
    attr_ = {name, kind, 0, static_cast<int64_t>(held->size()), held->data()};
    values_ = held;
  }

  ThawAttr attr_{};
  std::shared_ptr<const void> values_;
  std::shared_ptr<const std::string> text_;
};

// Whatever is added but not needed is pruned. An input that is never set has no gradient.
class GradientContext : public Context {
 public:
  using Context::Context;

  Term input(int index) { return Find(THAW_TERM_INPUT, index); }
  Term output(int index = 0) { return Find(THAW_TERM_OUTPUT, index); }
  // With respect to an output; zeros where nothing uses that.
  Term gradient(int output = 0) { return Find(THAW_TERM_OUTPUT_GRADIENT, output); }
  void Set(int input, Term gradient) { Call(&ThawHost::set_gradient, input, gradient.id); }

  // Attributes for the types and the number of the inputs are inferred.
  std::vector<Term> Ops(const char* op, const std::vector<Term>& inputs,
                        const std::vector<Attr>& attrs = {}) {
    std::vector<ThawTerm> ids(inputs.size());
    for (size_t i = 0; i < inputs.size(); ++i) ids[i] = inputs[i].id;
    std::vector<ThawAttr> values(attrs.size());
    for (size_t i = 0; i < attrs.size(); ++i) values[i] = attrs[i].ToC();
    const ThawTerm* results = nullptr;
    int count = 0;
    Call(&ThawHost::call_op, op, ids.data(), static_cast<int>(ids.size()), values.data(),
         static_cast<int>(values.size()), &results, &count);
    std::vector<Term> outputs(count);
    for (int i = 0; i < count; ++i) outputs[i] = {this, results[i]};
    return outputs;
  }
  // Its first output.
  Term Op(const char* op, const std::vector<Term>& inputs, const std::vector<Attr>& attrs = {}) {
    return Ops(op, inputs, attrs).at(0);
  }
  // One of this node's attributes, to pass on to an op.
  Attr SameAttr(const char* name) const {
    ThawAttr value;
    Call(&ThawHost::attr, name, &value);
    return Attr(value);
  }

  template <typename T>
  Term Constant(const Shape& shape, std::vector<T> values) {
    const ThawTensor tensor = {kDType<T>, 0, shape.ToC(), values.data()};
    Require(Tensor(tensor).size() == static_cast<int64_t>(values.size()), values.size(),
            " values do not fill a constant of the shape ", shape);
    ThawTerm id = 0;
    Call(&ThawHost::constant, &tensor, &id);
    return {this, id};
  }
  // A scalar with the dtype of `like`.
  Term Number(double value, Term like) {
    return Op("Cast", {Constant<double>({}, {value})}, {Attr::DType("DstT", dtype(like))});
  }
  // Sums over the axes along which `like` was broadcast to the shape of `term`.
  Term SumLike(Term term, Term like) {
    ThawTerm id = 0;
    Call(&ThawHost::sum_like, term.id, like.id, &id);
    return {this, id};
  }
  int dtype(Term term) const {
    int32_t found = 0;
    Call(&ThawHost::term_dtype, term.id, &found);
    return found;
  }

 private:
  Term Find(int role, int index) {
    ThawTerm id = 0;
    Call(&ThawHost::term, role, index, &id);
    return {this, id};
  }
};

// Elementwise, with broadcasting.
inline Term operator-(Term a) { return a.context->Op("Neg", {a}); }
inline Term operator+(Term a, Term b) { return a.context->Op("AddV2", {a, b}); }
inline Term operator-(Term a, Term b) { return a.context->Op("Sub", {a, b}); }
inline Term operator*(Term a, Term b) { return a.context->Op("Mul", {a, b}); }
inline Term operator/(Term a, Term b) { return a.context->Op("RealDiv", {a, b}); }
inline Term operator+(double a, Term b) { return b.context->Number(a, b) + b; }
inline Term operator-(double a, Term b) { return b.context->Number(a, b) - b; }
inline Term operator*(double a, Term b) { return b.context->Number(a, b) * b; }
inline Term operator/(double a, Term b) { return b.context->Number(a, b) / b; }
inline Term operator+(Term a, double b) { return a + a.context->Number(b, a); }
inline Term operator-(Term a, double b) { return a - a.context->Number(b, a); }
inline Term operator*(Term a, double b) { return a * a.context->Number(b, a); }
inline Term operator/(Term a, double b) { return a / a.context->Number(b, a); }

}  // namespace thaw::plugin

#endif  // THAW_CUSTOM_OP_GRADIENT_H_
