#include "kernels/cuda/device/deferred_checks.h"

#include <utility>

#include "core/device.h"

namespace thaw::impl::gpu {

Fault DeferredChecks::Add(std::string node, std::vector<Tensor> evidence, Explanation explain) {
  // A long loop must not hold on to the indices of all its iterations.
  constexpr size_t kMostOpenChecks = 4096;
  constexpr size_t kMostEvidenceBytes = size_t{64} << 20;
  const std::lock_guard lock(mutex_);
  if (open_.size() >= kMostOpenChecks || evidence_bytes_ > kMostEvidenceBytes) {
    ThrowIfFailed(Finish());
  }
  if (!earliest_.has_value()) {
    earliest_ = Tensor::Scalar(kAllPassed).On(allocator_.device());
  }
  for (const Tensor& tensor : evidence) evidence_bytes_ += tensor.bytes();
  open_.push_back({std::move(node), std::move(evidence), std::move(explain)});
  return {earliest_.data<uint32_t>(), static_cast<uint32_t>(open_.size() - 1)};
}

Status DeferredChecks::Finish() {
  const std::lock_guard lock(mutex_);
  if (open_.empty()) return failure_;
  const std::vector<Check> checks = std::exchange(open_, {});
  const Tensor earliest = std::move(earliest_);
  evidence_bytes_ = 0;
  uint32_t ticket = 0;
  failure_.Update(staging_.Download(earliest.data<void>(), &ticket, sizeof(ticket)));
  if (failure_.ok() && ticket < checks.size()) {
    const Check& failed = checks[ticket];
    failure_ = BlameNode(Catching([&] { return Explain(failed); }), failed.node);
  }
  return failure_;
}

Status DeferredChecks::Explain(const Check& check) {
  std::vector<Tensor> on_host;
  on_host.reserve(check.evidence.size());
  for (const Tensor& tensor : check.evidence) on_host.push_back(tensor.OnHost());
  THAW_RETURN_IF_ERROR(check.explain(on_host));
  return InvalidArgument("the GPU met a bad index, which has since been overwritten");
}

Tensor DeferredChecks::TakeUnfinished() {
  const std::lock_guard lock(mutex_);
  open_.clear();
  evidence_bytes_ = 0;
  return std::move(earliest_);
}

void DeferredChecks::Reset() {
  const std::lock_guard lock(mutex_);
  failure_ = OkStatus();
}

}  // namespace thaw::impl::gpu
