// Softmax along the last axis.
#include <algorithm>
#include <cmath>

#include "core/op.h"
#include "kernels/activation/logit_checks.h"
#include "kernels/activation/ops.h"
#include "kernels/activation/softmax_rows.h"
#include "kernels/math/chain_rule.h"

namespace thaw::impl {
namespace {

template <bool kLog>
Status Softmax(KernelContext& context) {
  const Tensor& logits = context.input(0);
  THAW_RETURN_IF_ERROR(CheckSoftmaxLogits(logits.shape()));
  Tensor& output = context.AllocateOrReuse(0, logits.shape(), {0});
  if (logits.size() == 0) return OkStatus();
  const int64_t length = logits.shape().back();
  return Dispatch<kWideFloats>(logits.dtype(), [&]<typename T>() {
    context.pool().ParallelFor(
        logits.size() / length, SoftmaxCycles<T>(length), [&](int64_t begin, int64_t end) {
          const T* x = logits.data<T>() + begin * length;
          T* y = output.data<T>() + begin * length;
          kLog ? LogSoftmaxRows(x, end - begin, length, y) : SoftmaxRows(x, end - begin, length, y);
        });
  });
}

Term SumOfEachRow(Term x) {
  return x.context->Op("Sum", {x, x.context->Int(-1)}, {{"keep_dims", Attr::Of(true)}});
}

}  // namespace

void LogSoftmaxRows(const double* x, int64_t rows, int64_t length, double* y) {
  if (length == 0) return;
  for (int64_t row = 0; row < rows; ++row, x += length, y += length) {
    const double largest = *std::max_element(x, x + length);
    double sum = 0;
    for (int64_t i = 0; i < length; ++i) sum += std::exp(x[i] - largest);
    const double log_sum = std::log(sum);
    for (int64_t i = 0; i < length; ++i) y[i] = x[i] - largest - log_sum;
  }
}

void SoftmaxRows(const double* x, int64_t rows, int64_t length, double* y) {
  LogSoftmaxRows(x, rows, length, y);
  for (int64_t i = 0; i < rows * length; ++i) y[i] = std::exp(y[i]);
}

Term ThroughSoftmax(Term y, Term dy) { return (dy - SumOfEachRow(dy * y)) * y; }

void RegisterSoftmax(Registry& registry) {
  registry.Op("Softmax(logits: T) -> (softmax: T)")
      .Attrs("T: floats")
      .Shape(SameAsInput)
      .Kernel(Softmax<false>)
      .ComputeAs("T", WidenHalves)
      .Gradient(ChainRule([](UnaryTerms t) { return ThroughSoftmax(t.y, t.dy); }));
  registry.Op("LogSoftmax(logits: T) -> (logsoftmax: T)")
      .Attrs("T: floats")
      .Shape(SameAsInput)
      .Kernel(Softmax<true>)
      .ComputeAs("T", WidenHalves)
      .Gradient(
          ChainRule([](UnaryTerms t) { return t.dy - SumOfEachRow(t.dy) * Apply("Exp", t.y); }));
}

}  // namespace thaw::impl
