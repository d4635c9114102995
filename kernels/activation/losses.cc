// Cross entropy, and the squared norm of weights.
#include <algorithm>
#include <cmath>

#include "kernels/activation/logit_checks.h"
#include "kernels/activation/ops.h"
#include "kernels/activation/softmax_rows.h"
#include "kernels/math/arithmetic.h"
#include "kernels/math/chain_rule.h"
#include "kernels/math/reduce.h"

namespace thaw::impl {
namespace {

// Fills the outputs `loss` and `backprop` for a matrix of logits. `Labels` has the methods
// Loss(row, log_probabilities) and SubtractFrom(row, probabilities).
template <typename T, typename Labels>
void CrossEntropy(const Tensor& logits, const Labels& labels, KernelContext& context) {
  const int64_t classes = logits.dim(1);
  T* loss = context.Allocate(0, {logits.dim(0)}).data<T>();
  T* backprop = context.Allocate(1, logits.shape()).data<T>();
  const UnaryLoop exponentiate =
      MakeUnary<kWideFloats>([](auto x) { return std::exp(x); }, {.tuned = TunedUnary::kExp})
          .For(kDTypeOf<T>)
          .run;
  const double cycles = 2 * SoftmaxCycles<T>(classes);
  context.pool().ParallelFor(logits.dim(0), cycles, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      T* y = backprop + row * classes;
      LogSoftmaxRows(logits.data<T>() + row * classes, 1, classes, y);
      loss[row] = labels.Loss(row, y);
      exponentiate(y, y, classes);
      labels.SubtractFrom(row, y);
    }
  });
}

template <typename T>
struct DenseLabels {
  T Loss(int64_t row, const T* log_probabilities) const {
    double loss = 0;
    for (int64_t i = 0; i < classes; ++i) loss -= labels[row * classes + i] * log_probabilities[i];
    return static_cast<T>(loss);
  }
  void SubtractFrom(int64_t row, T* probabilities) const {
    for (int64_t i = 0; i < classes; ++i) probabilities[i] -= labels[row * classes + i];
  }

  const T* labels;
  int64_t classes;
};

template <typename T>
struct SparseLabels {
  T Loss(int64_t row, const T* log_probabilities) const {
    return 0 - log_probabilities[labels[row]];
  }
  void SubtractFrom(int64_t row, T* probabilities) const { probabilities[labels[row]] -= 1; }

  const Indices& labels;
};

Tensor BroadcastByAdding(const Tensor& x, const Shape& shape, ThreadPool& pool) {
  if (x.shape() == shape) return x;
  Tensor full = Tensor::Zeros(x.dtype(), shape);
  ApplyLoop(Addition().For(x.dtype()), full, x, full, pool);
  return full;
}

void SetCrossEntropyShapes(ShapeContext& context, const PartialShape& logits) {
  context.Set(0, {logits.dim(0)});
  context.Set(1, {logits.dim(0), logits.dim(1)});
}

Status DenseCrossEntropyShape(ShapeContext& context) {
  THAW_ASSIGN_OR_RETURN(const PartialShape logits,
                        BroadcastPartialShapes(context.input(0), context.input(1)));
  SetCrossEntropyShapes(context, logits);
  return OkStatus();
}

Status DenseCrossEntropy(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const Shape shape, BroadcastLogitsAndLabels(context.input(0).shape(),
                                                                    context.input(1).shape()));
  const Tensor logits = BroadcastByAdding(context.input(0), shape, context.pool());
  const Tensor labels = BroadcastByAdding(context.input(1), shape, context.pool());
  return Dispatch<kWideFloats>(logits.dtype(), [&]<typename T>() {
    CrossEntropy<T>(logits, DenseLabels<T>{labels.data<T>(), shape[1]}, context);
  });
}

Status SparseCrossEntropyShape(ShapeContext& context) {
  const PartialShape& logits = context.input(0);
  SetCrossEntropyShapes(context, {std::max(logits.dim(0), context.input(1).dim(0)), logits.dim(1)});
  return OkStatus();
}

Status SparseCrossEntropy(KernelContext& context) {
  const Tensor& logits = context.input(0);
  THAW_RETURN_IF_ERROR(CheckSparseLabelShape(logits.shape(), context.input(1).shape()));
  const Indices labels(context.input(1));
  THAW_RETURN_IF_ERROR(CheckLabelRange(labels, logits.dim(1)));
  return Dispatch<kWideFloats>(logits.dtype(), [&]<typename T>() {
    CrossEntropy<T>(logits, SparseLabels<T>{labels}, context);
  });
}

// Like `backprop` itself, the gradient of the logits assumes that each row of labels sums to one.
Status CrossEntropyGradient(GradientContext& context) {
  const bool is_dense = !context.attrs().Has("Tlabels");
  const Term backprop = context.output(1);
  const Term logits = is_dense ? Apply("BroadcastTo", context.input(0), context.ShapeOf(backprop))
                               : context.input(0);
  const Term dloss = Apply("ExpandDims", context.gradient(0), context.Int(-1));
  Term dlogits = dloss * backprop;
  Term minus_dlabels = dloss * Apply("LogSoftmax", logits);
  if (context.has_gradient(1)) {
    dlogits = dlogits + ThroughSoftmax(Apply("Softmax", logits), context.gradient(1));
    minus_dlabels = minus_dlabels + context.gradient(1);
  }
  if (is_dense) {
    SetPartials(context, {dlogits, -minus_dlabels});
  } else {
    context.Set(0, dlogits);
  }
  return OkStatus();
}

Status L2Loss(KernelContext& context) {
  const Tensor& x = context.input(0);
  Tensor squares(x.dtype(), {x.size()});
  ApplyLoop(SquaredMagnitude().For(x.dtype()), x, squares, context.pool());
  Tensor& sum =
      context.SetOutput(0, ReduceAxes(SumLoops(x.dtype()), squares, {1}, {}, context.pool()));
  return Dispatch<kWideFloats>(x.dtype(), [&]<typename T>() { *sum.data<T>() /= 2; });
}

}  // namespace

void RegisterLosses(Registry& registry) {
  registry.Op("SoftmaxCrossEntropyWithLogits(features: T, labels: T) -> (loss: T, backprop: T)")
      .Attrs("T: floats")
      .Shape(DenseCrossEntropyShape)
      .Kernel(DenseCrossEntropy)
      .ComputeAs("T", WidenHalves)
      .Gradient(CrossEntropyGradient);
  registry
      .Op("SparseSoftmaxCrossEntropyWithLogits(features: T, labels: Tlabels)"
          " -> (loss: T, backprop: T)")
      .Attrs("T: floats; Tlabels: indices = int64")
      .Shape(SparseCrossEntropyShape)
      .Kernel(SparseCrossEntropy)
      .ComputeAs("T", WidenHalves)
      .Gradient(CrossEntropyGradient);
  registry.Op("L2Loss(t: T) -> (output: T)")
      .Attrs("T: floats")
      .Shape(ScalarShapes)
      .Kernel(L2Loss)
      .ComputeAs("T", WidenHalves)
      .Gradient(ChainRule([](UnaryTerms t) { return t.dy * t.x; }));
}

}  // namespace thaw::impl
