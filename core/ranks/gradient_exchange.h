// The gradients of one step on their way between ranks. Kernels send and receive through it.
#ifndef THAW_CORE_RANKS_GRADIENT_EXCHANGE_H_
#define THAW_CORE_RANKS_GRADIENT_EXCHANGE_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/ranks/rank_group.h"
#include "core/session_state.h"

namespace thaw::impl {

// Sums over the ranks in a device's own memory, beside its other work.
class DeviceSums {
 public:
  virtual Status Start(Tensor& values) = 0;
  // Holds the device's later work back until every sum that was started is done.
  virtual Status Follow() = 0;

 protected:
  ~DeviceSums() = default;
};

// One run uses it at a time. Small gradients travel together in buckets, and each bucket leaves as
// soon as it is full, while the backward pass goes on.
class GradientExchange {
 public:
  struct Traffic {
    int64_t bytes = 0;
    int64_t buckets = 0;
  };

  static std::shared_ptr<GradientExchange> Of(SessionState& state);

  // `share` is this rank's part of the global batch. With none, what it sends counts for nothing.
  // With `refuses_flaws`, to send a NaN or an infinity is an error.
  void BeginStep(RankGroup& group, double share, bool refuses_flaws);
  // An error outside a step of training on several ranks.
  StatusOr<RankGroup*> group() const;
  double share() const { return share_; }

  // Both give a ticket. `sums` is null for a value in the host's memory.
  StatusOr<int32_t> SendToSum(Tensor value, DeviceSums* sums);
  StatusOr<int32_t> SendRows(Tensor rows);
  StatusOr<Tensor> Receive(int32_t ticket);

  // Of this step. Only values in the host's memory are looked at.
  bool has_sent_nan_or_infinity() const { return has_sent_flaw_; }
  const Traffic& traffic() const { return traffic_; }

  std::string notice;  // For the user, from a kernel that had to take a slower way.

 private:
  struct Bucket {
    std::vector<Tensor> parts;  // Until it leaves.
    int64_t size = 0;
    DeviceSums* sums = nullptr;
    Tensor on_device;
    RankGroup::Pending pending;
    int unreceived = 0;
  };
  struct Ticket {
    size_t bucket;
    int64_t offset;
    std::optional<Shape> shape;  // None for gathered rows.
  };

  int32_t AddTicket(size_t bucket, std::optional<Shape> shape);
  Status Dispatch(Bucket& bucket);
  Status DispatchOpenBucket();
  Status CheckSendable(const Tensor& value) const;
  void Note(const Tensor& sent);

  RankGroup* group_ = nullptr;
  double share_ = 1;
  bool refuses_flaws_ = false;
  std::vector<Bucket> buckets_;
  std::optional<size_t> open_;
  std::vector<Ticket> tickets_;
  bool has_sent_flaw_ = false;
  Traffic traffic_;
};

}  // namespace thaw::impl

#endif  // THAW_CORE_RANKS_GRADIENT_EXCHANGE_H_
