// The part of drawing a random tensor that the kernels of every device share.
#ifndef THAW_KERNELS_RANDOM_DISTRIBUTIONS_H_
#define THAW_KERNELS_RANDOM_DISTRIBUTIONS_H_

#include "kernels/random/groups.h"
#include "kernels/random/seeding.h"

namespace thaw::impl {

using Distribution = Status (*)(KernelContext& context, const Philox& stream, Tensor& output);

// Has `distribution` fill a tensor of the shape that the first input spells.
class RandomTensor final : public RandomKernel {
 public:
  RandomTensor(Seeding seeding, Distribution distribution)
      : RandomKernel(seeding), distribution_(distribution) {}

  Status Run(KernelContext& context) const override;

 private:
  Distribution distribution_;
};

// From the last two inputs.
StatusOr<IntegerRange> ReadIntegerRange(const KernelContext& context, const Tensor& output);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_RANDOM_DISTRIBUTIONS_H_
