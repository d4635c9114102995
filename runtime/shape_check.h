#ifndef THAW_RUNTIME_SHAPE_CHECK_H_
#define THAW_RUNTIME_SHAPE_CHECK_H_

#include <span>
#include <vector>

#include "core/kernel.h"
#include "core/shape_context.h"

namespace thaw::impl {

// Holds what a kernel really returns against what its op's shape function says, when that
// is told everything about the inputs, only their shapes, only their ranks, and nothing.
class ShapeCheck {
 public:
  // Before the kernel runs, as it may overwrite its inputs.
  explicit ShapeCheck(const KernelContext& context);

  Status Verify(std::span<const Tensor> outputs) const;

 private:
  struct Forecast {
    Status status;
    std::vector<TensorFacts> outputs;
  };

  const OpCall& call_;
  std::vector<Forecast> forecasts_;
};

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_SHAPE_CHECK_H_
