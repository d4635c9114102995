// The part of drawing classes that the kernels of every device share.
#ifndef THAW_KERNELS_RANDOM_MULTINOMIAL_H_
#define THAW_KERNELS_RANDOM_MULTINOMIAL_H_

#include "kernels/random/seeding.h"

namespace thaw::impl {

// All rows read one stream, two words for each sample. TensorFlow does so only until it shares
// a batch between threads, after which its numbers depend on the machine.
class Multinomial final : public RandomKernel {
 public:
  // Fills `output`, which has a row for each row of the logits.
  using Draw = void (*)(KernelContext& context, const Philox& stream, Tensor& output);

  Multinomial(Seeding seeding, Draw draw) : RandomKernel(seeding), draw_(draw) {}

  Status Run(KernelContext& context) const override;

 private:
  Draw draw_;
};

}  // namespace thaw::impl

#endif  // THAW_KERNELS_RANDOM_MULTINOMIAL_H_
