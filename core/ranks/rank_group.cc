#include "core/ranks/rank_group.h"

#include <chrono>
#include <limits>
#include <numeric>
#include <utility>
#include <vector>

#include "core/convert.h"
#include "core/ranks/launch.h"

namespace thaw::impl {
namespace {

Status FromMpi(const char* error) {
  return error == nullptr ? OkStatus() : Internal("MPI failed: ", error);
}

}  // namespace

StatusOr<std::unique_ptr<RankGroup>> RankGroup::Join() {
  const int launched = LaunchedRanks();
  if (launched == 1) return nullptr;
  THAW_ASSIGN_OR_RETURN(const MpiCalls* mpi, LoadMpi());
  std::unique_ptr<RankGroup> group(new RankGroup(*mpi));
  const auto start = [&]() -> StatusOr<Tensor> {
    THAW_RETURN_IF_ERROR(FromMpi(mpi->start(&group->place_)));
    return Tensor();
  };
  THAW_RETURN_IF_ERROR(group->Await(group->Enqueue(start)).status());
  if (group->place_.size == launched) return group;
  group->can_finish_ = true;
  return FailedPrecondition(launched, " processes were launched, but Open MPI sees ",
                            group->place_.size, "; use its own mpirun, or srun --mpi=pmix");
}

RankGroup::RankGroup(const MpiCalls& mpi) : mpi_(mpi), thread_([this] { Serve(); }) {}

RankGroup::~RankGroup() {
  {
    const std::lock_guard lock(mutex_);
    queue_.emplace_back();
  }
  has_work_.notify_one();
  thread_.join();
}

void RankGroup::Serve() {
  while (true) {
    std::unique_lock lock(mutex_);
    has_work_.wait(lock, [&] { return !queue_.empty(); });
    std::packaged_task<StatusOr<Tensor>()> task = std::move(queue_.front());
    queue_.pop_front();
    lock.unlock();
    if (!task.valid()) break;
    task();
  }
  // Otherwise the launcher sees a process leave MPI unannounced, and ends the others.
  if (can_finish_) mpi_.finish();
}

RankGroup::Pending RankGroup::Enqueue(Operation operation) {
  std::packaged_task<StatusOr<Tensor>()> task([this, operation = std::move(operation)] {
    const Status earlier = failure();
    StatusOr<Tensor> result = earlier.ok() ? Catching(operation) : earlier;
    const std::lock_guard lock(mutex_);
    failure_.Update(result.status());
    return result;
  });
  Pending pending = task.get_future().share();
  const std::lock_guard lock(mutex_);
  queue_.push_back(std::move(task));
  has_work_.notify_one();
  return pending;
}

RankGroup::Pending RankGroup::Start(std::string purpose, Operation operation) {
  return Enqueue([this, purpose = std::move(purpose), operation = std::move(operation)] {
    const Status vote = Vote(purpose, OkStatus());
    return vote.ok() ? operation() : vote;
  });
}

StatusOr<Tensor> RankGroup::Await(const Pending& pending) {
  is_awaited_ = true;
  pending.wait();
  is_awaited_ = false;
  return pending.get();
}

Status RankGroup::failure() const {
  const std::lock_guard lock(mutex_);
  return failure_;
}

Status RankGroup::Finish(const Status& own) {
  if (!own.ok() && !failure().ok()) return own;  // It tells of that failure, and perhaps of more.
  const auto last_vote = [&]() -> StatusOr<Tensor> {
    THAW_RETURN_IF_ERROR(Vote("the end of the run", own));
    can_finish_ = true;
    return Tensor();
  };
  return Await(Enqueue(last_vote)).status();
}

// MPI's own waiting spins, which would take half of a core that is still computing.
Status RankGroup::FindLeast(std::span<int64_t> values) {
  constexpr std::chrono::microseconds kNap(200);
  constexpr int kEagerPolls = 2000;
  THAW_RETURN_IF_ERROR(FromMpi(mpi_.begin_least(values.data(), static_cast<int>(values.size()))));
  for (int polls = 0;;) {
    bool is_done = false;
    THAW_RETURN_IF_ERROR(FromMpi(mpi_.poll(&is_done)));
    if (is_done) return OkStatus();
    if (is_awaited_ && polls++ < kEagerPolls) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(kNap);
    }
  }
}

Status RankGroup::Vote(const std::string& purpose, const Status& own) {
  const auto mark = static_cast<int64_t>(std::hash<std::string>()(purpose) >> 1);
  int64_t votes[] = {own.ok() ? place_.size : place_.rank, mark, -mark, own.ok() ? 0 : 1};
  THAW_RETURN_IF_ERROR(FindLeast(votes));
  const auto failed = static_cast<int>(votes[0]);
  if (failed == place_.size && votes[1] == -votes[2]) return OkStatus();
  Status failure = FailedPrecondition(
      "the ranks are out of step: rank ", place_.rank, " has come to ", purpose,
      ", and another has not. Each must have the same kinds of devices, and gradients whose ",
      "shapes do not depend on the batch");
  if (failed < place_.size) {
    std::string message(MessageOf(own));
    StatusCode code = own.code();
    THAW_RETURN_IF_ERROR(FromMpi(mpi_.broadcast(&code, sizeof(code), failed)));
    THAW_RETURN_IF_ERROR(BroadcastText(message, failed));
    const bool have_all_failed = votes[3] == 1;
    failure = {code, have_all_failed ? message : Cat("rank ", failed, ": ", message)};
  }
  can_finish_ = true;
  return failure;
}

Status RankGroup::BroadcastText(std::string& text, int from_rank) {
  int64_t size = std::ssize(text);
  THAW_RETURN_IF_ERROR(FromMpi(mpi_.broadcast(&size, sizeof(size), from_rank)));
  text.resize(size);
  return FromMpi(mpi_.broadcast(text.data(), size, from_rank));
}

RankGroup::Pending RankGroup::StartMeeting(std::string purpose) {
  return Start(std::move(purpose), [] { return Tensor(); });
}

RankGroup::Pending RankGroup::StartSum(Tensor values) {
  std::string purpose = Cat("a sum of ", values);
  return Start(std::move(purpose), [this, sums = std::move(values)]() mutable -> StatusOr<Tensor> {
    THAW_RETURN_IF_ERROR(
        FromMpi(mpi_.sum(sums.data<char>(), sums.size(), sums.dtype() == DType::kDouble)));
    return sums;
  });
}

RankGroup::Pending RankGroup::StartGather(Tensor rows) {
  std::string purpose = Cat("a gathering of rows of ", rows.dtype(), rows.shape().Slice(1));
  return Start(std::move(purpose), [this, own = std::move(rows)] { return Gather(own); });
}

StatusOr<Tensor> RankGroup::Gather(const Tensor& rows) {
  const int64_t own = rows.dim(0);
  std::vector<int64_t> counts(place_.size);
  const std::vector<int64_t> one_each(place_.size, sizeof(own));
  THAW_RETURN_IF_ERROR(FromMpi(mpi_.gather(&own, counts.data(), one_each.data())));
  Shape shape = rows.shape();
  shape[0] = std::reduce(counts.begin(), counts.end());
  Tensor all(rows.dtype(), shape);
  if (all.bytes() > std::numeric_limits<int>::max()) {
    return ResourceExhausted("the ranks' rows, ", all, ", exceed the 2 GiB that MPI can gather");
  }
  if (all.size() == 0) return all;
  for (int64_t& count : counts) count *= static_cast<int64_t>(all.bytes()) / shape[0];
  THAW_RETURN_IF_ERROR(FromMpi(mpi_.gather(rows.data<char>(), all.data<char>(), counts.data())));
  return all;
}

RankGroup::Pending RankGroup::StartBroadcast(Tensor value) {
  return Start("a broadcast", [this, own = std::move(value)] { return Broadcast(own); });
}

StatusOr<Tensor> RankGroup::Broadcast(Tensor value) {
  int64_t header[] = {static_cast<int64_t>(value.dtype()), value.rank()};
  THAW_RETURN_IF_ERROR(FromMpi(mpi_.broadcast(header, sizeof(header), 0)));
  const auto dtype = static_cast<DType>(header[0]);
  if (!(kPlain | DType::kString).contains(dtype)) return Tensor();
  Tensor dims = place_.rank == 0 ? FromDims(value.shape(), DType::kInt64)
                                 : Tensor(DType::kInt64, {header[1]});
  THAW_RETURN_IF_ERROR(FromMpi(mpi_.broadcast(dims.data<char>(), dims.bytes(), 0)));
  if (place_.rank != 0) value = Tensor(dtype, ToDims(dims));
  if (dtype != DType::kString) {
    THAW_RETURN_IF_ERROR(FromMpi(mpi_.broadcast(value.data<char>(), value.bytes(), 0)));
    return value;
  }
  for (std::string& text : value.values<std::string>()) {
    THAW_RETURN_IF_ERROR(BroadcastText(text, 0));
  }
  return value;
}

}  // namespace thaw::impl
