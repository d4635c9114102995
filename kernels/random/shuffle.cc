// Putting the rows of a tensor in a random order.
#include <numeric>

#include "core/op.h"
#include "kernels/random/ops.h"
#include "kernels/random/seeding.h"

namespace thaw::impl {
namespace {

class ShuffleRows final : public RandomKernel {
 public:
  using RandomKernel::RandomKernel;

  Status Run(KernelContext& context) const override {
    const Tensor& input = context.input(0);
    const int64_t rows = input.size() > 1 ? input.dim(0) : 1;
    // A word for each row but the last, in whole blocks.
    THAW_ASSIGN_OR_RETURN(const Philox stream, TakeStream(context, (rows + 2) / 4));
    RandomWords words(stream);
    std::vector<int64_t> order(rows);
    std::iota(order.begin(), order.end(), 0);
    Tensor& output = context.Allocate(0, input.shape());
    const int64_t row_size = input.size() / rows;
    for (int64_t row = 0; row < rows; ++row) {
      std::swap(order[row], order[row + words.Next() % (rows - row)]);
      CopyElements(input, order[row] * row_size, output, row * row_size, row_size);
    }
    return OkStatus();
  }
};

}  // namespace

void RegisterShuffleOps(Registry& registry) {
  registry.Op("RandomShuffle(value: T) -> (output: T)")
      .Attrs("T: type")
      .Attrs(kNodeSeedAttrs)
      .Traits(kStateful)
      .Shape(SameAsInput<0>)
      .Gradient(NoGradient)
      .Kernel<ShuffleRows>(Seeding::kNode);
  registry.Op("StatelessShuffle(value: T, key: uint64, counter: uint64, alg: int32) -> (output: T)")
      .Attrs("T: type")
      .Shape(SameAsInput<0>)
      .Gradient(NoGradient)
      .Kernel<ShuffleRows>(Seeding::kKeyAndCounter);
}

}  // namespace thaw::impl
