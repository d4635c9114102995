// What the gradient of an op is written against: it adds ordinary ops to the graph.
#ifndef THAW_CORE_GRADIENT_H_
#define THAW_CORE_GRADIENT_H_

#include <cstdint>
#include <string_view>
#include <vector>

#include "core/op_schema.h"

namespace thaw::impl {

// A tensor of the graph being differentiated.
struct Term {
  DType dtype() const;

  GradientContext* context = nullptr;
  int id = 0;
};

// Elementwise, with broadcasting. A number takes the dtype of the other side.
Term operator-(Term a);
Term operator+(Term a, Term b);
Term operator-(Term a, Term b);
Term operator*(Term a, Term b);
Term operator/(Term a, Term b);
Term operator+(double a, Term b);
Term operator-(double a, Term b);
Term operator*(double a, Term b);
Term operator/(double a, Term b);

// One node, seen on the way back. Shapes are known only at run time. Whatever is added but
// not needed is pruned, so a function may set every gradient without asking which are wanted.
// Inside a loop each forward tensor that is used is kept for every iteration: use few.
//
// The gradient of a variable's handle is that of its value. The gradient of a TensorList, or
// of a TensorArray's flow, is a variant of items; see kernels/autodiff.
class GradientContext {
 public:
  virtual ~GradientContext() = default;

  virtual const OpCall& call() const = 0;
  const Attrs& attrs() const { return call().attrs; }
  int num_inputs() const { return static_cast<int>(call().input_types.size()); }
  int num_outputs() const { return static_cast<int>(call().output_types.size()); }

  virtual Term input(int index) = 0;
  virtual Term output(int index) = 0;
  Term output() { return output(0); }
  // With respect to an output: zeros where `has_gradient` is false.
  virtual Term gradient(int index) = 0;
  Term gradient() { return gradient(0); }
  virtual bool has_gradient(int index) const = 0;

  // False where Set would be ignored. An input that is never set has no gradient.
  virtual bool wants(int input) const = 0;
  virtual void Set(int input, Term gradient) = 0;
  // A gradient that is zero but for some rows: `values` has the shape of `indices` and then
  // that of a row. Indices may repeat. It stays sparse for as long as it can.
  virtual void SetRows(int input, Term indices, Term values) = 0;

  // Adds an op. Attributes for the types and number of its inputs are inferred, and those that
  // it lacks are dropped, so `attrs()` can be passed on. Throws StatusError for a bad call.
  virtual std::vector<Term> Ops(std::string_view op, std::vector<Term> inputs, Attrs attrs) = 0;
  // Its first output.
  Term Op(std::string_view op, std::vector<Term> inputs, Attrs attrs = {});
  // An op of the node's inputs and outputs that runs on the way forward, so that a loop keeps
  // its small result in place of those. Ops with the trait kShapeOnly always do.
  virtual Term ForwardOp(std::string_view op, std::vector<Term> inputs, Attrs attrs) = 0;

  virtual Term Constant(Tensor value) = 0;
  virtual DType TypeOf(Term term) const = 0;
  // Null unless the term is a Const.
  virtual const Tensor* ValueOf(Term term) const = 0;

  Term Number(double value, DType dtype);
  Term Int(int64_t value);            // An int32 scalar.
  Term Ints(const Shape& values);     // An int32 vector.
  Term Cast(Term term, DType dtype);  // The term itself where it has that dtype.
  Term ShapeOf(Term term);            // As int32; of its value, for a variable's handle.
  Term ReshapeLike(Term term, Term like);
  // Sums over the axes along which `like` was broadcast to the shape of `term`.
  Term SumLike(Term term, Term like);
  // The term itself where it is real.
  Term Conj(Term term);
};

// The gradient of an op through which none flows, such as Floor or StopGradient. Ops whose
// outputs are all integers, bools or strings need not say so.
Status NoGradient(GradientContext& context);
// Input i gets the gradient of output i, sparse or not.
Status PassGradients(GradientContext& context);

}  // namespace thaw::impl

#endif  // THAW_CORE_GRADIENT_H_
