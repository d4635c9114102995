// The ops that a step of training gains where several ranks take it together.
#include "kernels/ranks/ops.h"

#include "core/convert.h"
#include "core/op.h"
#include "core/ranks/gradient_exchange.h"

namespace thaw::impl {
namespace {

Status RankShare(KernelContext& context) {
  const double share = GradientExchange::Of(context.state())->share();
  context.SetOutput(0, Convert(Tensor::Scalar(share), context.output_type(0)));
  return OkStatus();
}

Status RankSeed(KernelContext& context) {
  constexpr uint64_t kScatter = 0x9E3779B97F4A7C15;  // Seeds often count up, one for each step.
  THAW_ASSIGN_OR_RETURN(const RankGroup* group, GradientExchange::Of(context.state())->group());
  Tensor seed = Convert(context.input(0), DType::kInt64).Clone();
  for (uint64_t& word : seed.values<uint64_t>()) word += kScatter * group->place().rank;
  context.SetOutput(0, Convert(seed, context.output_type(0)));
  return OkStatus();
}

Status SetTicket(KernelContext& context, const StatusOr<int32_t>& ticket) {
  if (ticket.ok()) context.SetOutput(0, Tensor::Scalar(*ticket));
  return ticket.status();
}

Status SendToSum(KernelContext& context) {
  return SetTicket(context,
                   GradientExchange::Of(context.state())->SendToSum(context.TakeInput(0), nullptr));
}

Status SendRows(KernelContext& context) {
  return SetTicket(context, GradientExchange::Of(context.state())->SendRows(context.TakeInput(0)));
}

Status ReceiveFromRanks(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(
      Tensor value,
      GradientExchange::Of(context.state())->Receive(context.input(0).scalar<int32_t>()));
  THAW_REQUIRE(value.dtype() == context.output_type(0), "what was sent is ", value);
  context.SetOutput(0, std::move(value));
  return OkStatus();
}

}  // namespace

void RegisterRankOps(Registry& registry) {
  // This rank's part of the global batch.
  registry.Op("_RankShare() -> (share: T)")
      .Attrs("T: {float, double}")
      .Traits(kStateful)
      .Shape(ScalarShapes)
      .Kernel(RankShare);
  // A seed that differs from rank to rank, and is unchanged on rank 0.
  registry.Op("_RankSeed(seed: T) -> (own: T)")
      .Attrs("T: integers")
      .Traits(kStateful)
      .Shape(SameAsInput)
      .Kernel(RankSeed);
  registry.Op("_SendToSum(value: T) -> (ticket: int32)")
      .Attrs("T: {float, double}")
      .Traits(kStateful)
      .Shape(ScalarShapes)
      .Kernel(SendToSum);
  registry.Op("_SendRows(rows: T) -> (ticket: int32)")
      .Attrs("T: reals")
      .Traits(kStateful)
      .Shape(ScalarShapes)
      .Kernel(SendRows);
  // As a write it comes late, so that it waits only when there is nothing left to compute.
  registry.Op("_ReceiveFromRanks(ticket: int32) -> (value: T)")
      .Attrs("T: reals")
      .Traits(kWritesState)
      .Shape(UnknownShapes)
      .Kernel(ReceiveFromRanks);
}

}  // namespace thaw::impl
