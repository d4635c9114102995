// Drawing classes by their logits.
#include "kernels/random/multinomial.h"

#include <algorithm>
#include <cmath>

#include "core/op.h"
#include "kernels/random/ops.h"

namespace thaw::impl {
namespace {

// Turns logits into the running sums of their weights. One that is not finite weighs nothing.
void AccumulateWeights(std::span<double> logits) {
  double largest = std::numeric_limits<double>::lowest();
  for (double logit : logits) {
    if (std::isfinite(logit)) largest = std::max(largest, logit);
  }
  double total = 0;
  for (double& logit : logits) {
    if (std::isfinite(logit)) total += std::exp(logit - largest);
    logit = total;
  }
}

void DrawClasses(KernelContext& context, const Philox& stream, Tensor& output) {
  const Tensor& logits = context.input(0);
  const int64_t classes = logits.dim(1);
  const int64_t count = output.dim(1);
  Tensor samples(DType::kInt64, output.shape());
  const auto draw_rows = [&](int64_t begin, int64_t end) {
    RandomWords words(stream, /*skipped=*/2 * begin * count);
    Tensor scratch(DType::kDouble, {classes});
    const std::span<double> sums = scratch.values<double>();
    for (int64_t row = begin; row < end; ++row) {
      ConvertElements(logits.dtype(), logits.Row(row).data<void>(), DType::kDouble, sums.data(),
                      classes);
      AccumulateWeights(sums);
      for (int64_t& sample : samples.values<int64_t>().subspan(row * count, count)) {
        const double drawn = words.NextUnitDouble() * sums.back();
        sample = std::ranges::upper_bound(sums, drawn) - sums.begin();
      }
    }
  };
  context.pool().ParallelFor(logits.dim(0), 30.0 * classes + 50.0 * count, draw_rows);
  output = Convert(samples, output.dtype());
}

Status MultinomialShape(ShapeContext& context) {
  context.Set(0, {context.input(0).dim(0), std::max(context.SizeFromInput(1), kUnknown)});
  return OkStatus();
}

}  // namespace

Status Multinomial::Run(KernelContext& context) const {
  const Tensor& logits = context.input(0);
  THAW_REQUIRE(logits.rank() == 2 && logits.dim(1) > 0,
               "logits must be a matrix with at least one class, but has shape ", logits.shape());
  THAW_ASSIGN_OR_RETURN(const int64_t count, IntScalar(context.input(1), "num_samples"));
  THAW_REQUIRE(count >= 0, "num_samples is negative: ", count);
  Tensor& output = context.Allocate(0, {logits.dim(0), count});
  const int64_t words_for_row = (count + 3) / 4 * 4 * 2;
  THAW_ASSIGN_OR_RETURN(const Philox stream,
                        TakeStream(context, logits.dim(0) * words_for_row * kBlocksPerOutput));
  draw_(context, stream, output);
  return OkStatus();
}

void RegisterMultinomialOps(Registry& registry) {
  constexpr std::string_view kAttrs = "T: reals; output_dtype: indices = int64";
  registry.Op("Multinomial(logits: T, num_samples: int32) -> (output: output_dtype)")
      .Attrs(kAttrs)
      .Attrs(kNodeSeedAttrs)
      .Traits(kStateful)
      .Shape(MultinomialShape)
      .Kernel<Multinomial>(Seeding::kNode, DrawClasses);
  registry
      .Op("StatelessMultinomial(logits: T, num_samples: int32, seed: Tseed)"
          " -> (output: output_dtype)")
      .Attrs(kAttrs)
      .Attrs("Tseed: indices = int64")
      .Shape(MultinomialShape)
      .Kernel<Multinomial>(Seeding::kSeedInput, DrawClasses);
}

}  // namespace thaw::impl
