#include "core/ranks/gradient_exchange.h"

#include <cmath>
#include <limits>
#include <utility>

#include "core/device.h"

namespace thaw::impl {
namespace {

// A fast network moves this much in several times its latency.
constexpr size_t kBucketBytes = 2 << 20;

template <typename T>
bool HasNanOrInfinity(const Tensor& tensor) {
  int flawed = 0;  // No early exit, so that it is vectorised.
  for (const T value : tensor.values<T>()) {
    flawed |= std::abs(value) <= std::numeric_limits<T>::max() ? 0 : 1;
  }
  return flawed != 0;
}

bool IsFlawed(const Tensor& tensor) {
  return (tensor.dtype() == DType::kFloat && HasNanOrInfinity<float>(tensor)) ||
         (tensor.dtype() == DType::kDouble && HasNanOrInfinity<double>(tensor));
}

Tensor JoinParts(std::vector<Tensor> parts, int64_t size) {
  if (parts.size() == 1 && parts[0].is_exclusive()) return std::move(parts[0]).Reshaped({size});
  Device* device = parts[0].device();
  Tensor whole(parts[0].dtype(), {size}, device != nullptr ? device->allocator() : HostAllocator());
  int64_t offset = 0;
  for (const Tensor& part : parts) {
    CopyElements(part, 0, whole, offset, part.size());
    offset += part.size();
  }
  return whole;
}

}  // namespace

std::shared_ptr<GradientExchange> GradientExchange::Of(SessionState& state) {
  return state.FindOrCreate<GradientExchange>("");
}

void GradientExchange::BeginStep(RankGroup& group, double share, bool refuses_flaws) {
  group_ = &group;
  share_ = share;
  refuses_flaws_ = refuses_flaws;
  buckets_.clear();
  open_.reset();
  tickets_.clear();
  has_sent_flaw_ = false;
  traffic_ = {};
}

StatusOr<RankGroup*> GradientExchange::group() const {
  if (group_ == nullptr) return FailedPrecondition("this is no step of training on several ranks");
  return group_;
}

int32_t GradientExchange::AddTicket(size_t bucket, std::optional<Shape> shape) {
  tickets_.push_back({bucket, buckets_[bucket].size, std::move(shape)});
  ++buckets_[bucket].unreceived;
  return static_cast<int32_t>(tickets_.size()) - 1;
}

void GradientExchange::Note(const Tensor& sent) {
  traffic_.bytes += static_cast<int64_t>(sent.bytes());
  ++traffic_.buckets;
  if (sent.device() == nullptr && IsFlawed(sent)) has_sent_flaw_ = true;
}

Status GradientExchange::CheckSendable(const Tensor& value) const {
  THAW_RETURN_IF_ERROR(group().status());
  THAW_REQUIRE(!refuses_flaws_ || share_ == 0 || !IsFlawed(value.OnHost()),
               "a NaN or an infinity must not reach the other ranks");
  return OkStatus();
}

StatusOr<int32_t> GradientExchange::SendToSum(Tensor value, DeviceSums* sums) {
  THAW_RETURN_IF_ERROR(CheckSendable(value));
  const size_t element_size = SizeOf(value.dtype());
  const bool travels_alone = value.bytes() >= kBucketBytes / 2;  // It then needs no copy.
  if (open_ && !travels_alone &&
      (buckets_[*open_].sums != sums || buckets_[*open_].parts[0].dtype() != value.dtype())) {
    THAW_RETURN_IF_ERROR(DispatchOpenBucket());
  }
  if (travels_alone || !open_) buckets_.push_back({.sums = sums});
  if (!travels_alone && !open_) open_ = buckets_.size() - 1;
  const size_t index = travels_alone ? buckets_.size() - 1 : open_.value_or(0);
  const int32_t ticket = AddTicket(index, value.shape());
  Bucket& bucket = buckets_[index];
  bucket.size += value.size();
  bucket.parts.push_back(std::move(value));
  if (travels_alone) {
    THAW_RETURN_IF_ERROR(Dispatch(bucket));
  } else if (bucket.size * element_size >= kBucketBytes) {
    THAW_RETURN_IF_ERROR(DispatchOpenBucket());
  }
  return ticket;
}

Status GradientExchange::DispatchOpenBucket() {
  const std::optional<size_t> index = std::exchange(open_, std::nullopt);
  return index ? Dispatch(buckets_[*index]) : OkStatus();
}

Status GradientExchange::Dispatch(Bucket& bucket) {
  Tensor whole = JoinParts(std::exchange(bucket.parts, {}), bucket.size);
  if (share_ == 0) ZeroElements(whole, 0, whole.size());
  Note(whole);
  if (bucket.sums == nullptr) {
    bucket.pending = group_->StartSum(std::move(whole));
    return OkStatus();
  }
  // A device cannot be called back from a sum that a failed rank will never join.
  THAW_RETURN_IF_ERROR(group_->Await(group_->StartMeeting(Cat("a GPU's sum of ", whole))).status());
  bucket.on_device = std::move(whole);
  return bucket.sums->Start(bucket.on_device);
}

StatusOr<int32_t> GradientExchange::SendRows(Tensor rows) {
  THAW_RETURN_IF_ERROR(CheckSendable(rows));
  THAW_REQUIRE(rows.rank() >= 1, "a sparse gradient must have rows, but is ", rows);
  Shape shape = rows.shape();
  if (share_ == 0) shape[0] = 0;
  rows = rows.View(0, shape).Retained();
  Note(rows);
  buckets_.push_back({.pending = group_->StartGather(std::move(rows))});
  return AddTicket(buckets_.size() - 1, std::nullopt);
}

StatusOr<Tensor> GradientExchange::Receive(int32_t ticket) {
  THAW_REQUIRE(ticket >= 0 && ticket < std::ssize(tickets_) &&
                   buckets_[tickets_[ticket].bucket].unreceived > 0,
               "nothing was sent with ticket ", ticket);
  THAW_RETURN_IF_ERROR(DispatchOpenBucket());
  const auto& [index, offset, shape] = tickets_[ticket];
  Bucket& bucket = buckets_[index];
  Tensor whole = bucket.on_device;
  if (bucket.sums != nullptr) {
    THAW_RETURN_IF_ERROR(bucket.sums->Follow());
  } else {
    THAW_ASSIGN_OR_RETURN(whole, group_->Await(bucket.pending));
  }
  if (--bucket.unreceived == 0) bucket = {};
  return shape ? whole.View(offset, *shape) : whole;
}

}  // namespace thaw::impl
