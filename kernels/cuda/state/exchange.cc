// Sums gradients over the ranks with NCCL, or through the host where some rank cannot use that.
#include <algorithm>
#include <cstring>

#include "core/ranks/gradient_exchange.h"
#include "kernels/cuda/device/op.h"
#include "kernels/cuda/driver/nccl.h"
#include "kernels/cuda/state/family.h"

namespace thaw::impl::gpu {
namespace {

class NcclSums final : public DeviceSums {
 public:
  explicit NcclSums(Gpu& gpu) : gpu_(gpu) {}
  // Unlike destroying it, aborting waits for no other rank.
  ~NcclSums() {
    if (communicator_ != nullptr) api_->CommAbort(communicator_);
  }

  // All ranks call it at the same point, and all get the same answer.
  StatusOr<bool> IsUsable(GradientExchange& exchange) {
    if (!is_usable_) {
      THAW_ASSIGN_OR_RETURN(is_usable_, Connect(exchange));
    }
    return is_usable_.value_or(false);
  }

  Status Start(Tensor& values) override {
    THAW_RETURN_IF_ERROR(ToStatus(gpu_.driver().OrderWithNccl(NcclOrder::kNcclWaits)));
    const NcclType type = values.dtype() == DType::kFloat ? NcclType::kFloat : NcclType::kDouble;
    return Check("ncclAllReduce",
                 api_->AllReduce(gpu_.In(values), gpu_.Out(values), values.size(), type,
                                 NcclReduction::kSum, communicator_, stream_));
  }

  Status Follow() override { return ToStatus(gpu_.driver().OrderWithNccl(NcclOrder::kMainWaits)); }

 private:
  Status Check(const char* call, NcclStatus status) const {
    if (status == NcclStatus::kSuccess) return OkStatus();
    return Internal(call, " failed: ", api_->GetErrorString(status));
  }

  static StatusOr<bool> AllSucceeded(GradientExchange& exchange, RankGroup& group,
                                     const Status& own) {
    THAW_ASSIGN_OR_RETURN(const Tensor all,
                          group.Await(group.StartGather(Tensor::Scalar(own.ok()).Reshaped({1}))));
    const std::span<const bool> successes = all.values<bool>();
    const auto failed = std::ranges::find(successes, false);
    if (failed == successes.end()) return true;
    exchange.notice = Cat("gradients go through the host, as rank ", failed - successes.begin(),
                          " cannot use NCCL", own.ok() ? "" : ": ", MessageOf(own));
    return false;
  }

  StatusOr<bool> Connect(GradientExchange& exchange) {
    THAW_ASSIGN_OR_RETURN(RankGroup * group, exchange.group());
    void* stream = nullptr;
    NcclId id = {};
    Status status = ToStatus(gpu_.driver().OpenNccl(&api_, &stream));
    stream_ = static_cast<NcclStream>(stream);
    if (status.ok() && group->place().rank == 0) {
      status = Check("ncclGetUniqueId", api_->GetUniqueId(&id));
    }
    THAW_ASSIGN_OR_RETURN(const bool all_have_it, AllSucceeded(exchange, *group, status));
    if (!all_have_it) return false;

    const Tensor own_id = Tensor::Scalar(std::string(id.bytes, sizeof(id.bytes)));
    THAW_ASSIGN_OR_RETURN(const Tensor shared_id, group->Await(group->StartBroadcast(own_id)));
    shared_id.scalar<std::string>().copy(id.bytes, sizeof(id.bytes));
    status = Check("ncclCommInitRank", api_->CommInitRank(&communicator_, group->place().size, id,
                                                          group->place().rank));
    if (!status.ok()) communicator_ = nullptr;
    return AllSucceeded(exchange, *group, status);
  }

  Gpu& gpu_;
  const NcclApi* api_ = nullptr;
  NcclStream stream_ = nullptr;
  NcclCommunicator communicator_ = nullptr;
  std::optional<bool> is_usable_;
};

Status SendFromGpu(KernelContext& context) {
  const auto exchange = GradientExchange::Of(context.state());
  auto& nccl = Gpu::Of(context).Companion<NcclSums>();
  THAW_ASSIGN_OR_RETURN(const bool has_nccl, nccl.IsUsable(*exchange));
  Tensor value = context.TakeInput(0);
  THAW_ASSIGN_OR_RETURN(const int32_t ticket, has_nccl&& value.size() > 0
                                                  ? exchange->SendToSum(std::move(value), &nccl)
                                                  : exchange->SendToSum(value.OnHost(), nullptr));
  context.SetOutput(0, Tensor::Scalar(ticket));
  return OkStatus();
}

}  // namespace

void RegisterExchangeKernels(Registry& registry) {
  GpuOp(registry, "_SendToSum").OnHost("ticket").Kernel(SendFromGpu);
  GpuOp(registry, "_ReceiveFromRanks").OnHost("ticket").SameAsCpu();
}

}  // namespace thaw::impl::gpu
