// Follows the parent pointers of a beam search back from its last step.
#include <algorithm>

#include "core/op.h"
#include "kernels/ctc/ops.h"

namespace thaw::impl {
namespace {

Status GatherTree(KernelContext& context) {
  const Tensor& steps = context.input(0);
  THAW_REQUIRE(steps.rank() == 3 && context.input(1).shape() == steps.shape(),
               "step_ids and parent_ids must both be [time, batch, beam]");
  THAW_REQUIRE(context.input(2).shape() == Shape({steps.dim(1)}),
               "max_sequence_lengths must have an item for each sequence");
  THAW_ASSIGN_OR_RETURN(const int64_t end_token, IntScalar(context.input(3), "end_token"));
  const int64_t width = steps.dim(2);
  const int64_t step_size = steps.shape().Product(1, 3);
  Tensor& output = context.Allocate(0, steps.shape());
  auto* beams = output.data<int32_t>();
  std::fill_n(beams, output.size(), end_token);
  for (int64_t column = 0; column < step_size && output.size() > 0; ++column) {
    const int64_t length = std::min(steps.dim(0), IntAt(context.input(2), column / width));
    int64_t beam = column % width;
    int64_t first_end = length;
    for (int64_t time = length - 1; time >= 0; --time) {
      THAW_REQUIRE(beam >= 0 && beam < width, "the parent at step ", time + 1, " is ", beam,
                   ", but the beam is ", width, " wide");
      const int64_t source = time * step_size + column / width * width + beam;
      beams[time * step_size + column] = steps.data<int32_t>()[source];
      if (steps.data<int32_t>()[source] == end_token) first_end = time;
      beam = context.input(1).data<int32_t>()[source];
    }
    for (int64_t time = first_end; time < length; ++time)
      beams[time * step_size + column] = end_token;
  }
  return OkStatus();
}

}  // namespace

void RegisterGatherTreeOp(Registry& registry) {
  registry
      .Op("GatherTree(step_ids: T, parent_ids: T, max_sequence_lengths: int32, end_token: T)"
          " -> (beams: T)")
      .Attrs("T: {int32}")
      .Shape(SameAsInput)
      .Kernel(GatherTree);
}

}  // namespace thaw::impl
