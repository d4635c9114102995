// The processes that train together, and the collective operations among them.
#ifndef THAW_CORE_RANKS_RANK_GROUP_H_
#define THAW_CORE_RANKS_RANK_GROUP_H_

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <string>
#include <thread>

#include "core/ranks/mpi_calls.h"
#include "core/status.h"
#include "core/tensor.h"

namespace thaw::impl {

// Every rank starts the same operations in the same order, from one thread. They run in turn on a
// thread of the group's, so that computing goes on meanwhile. Tensors are in the host's memory.
//
// Each operation opens with a vote, which says what it is. A rank that has failed casts its next
// vote for failure. So no rank ever waits for one that will not come, and all learn the reason.
class RankGroup {
 public:
  using Pending = std::shared_future<StatusOr<Tensor>>;

  // Null where this process was not launched as one of several.
  static StatusOr<std::unique_ptr<RankGroup>> Join();
  // Waits for the other ranks. Call Finish first.
  ~RankGroup();

  const RankPlace& place() const { return place_; }

  // Overwrites `values`, of float32 or float64, with their sums.
  Pending StartSum(Tensor values);
  // The ranks' rows of plain numbers, end to end.
  Pending StartGather(Tensor rows);
  // Rank 0's tensor, which may have no value.
  Pending StartBroadcast(Tensor value);
  // Only the vote, for an operation that another library carries out.
  Pending StartMeeting(std::string purpose);
  StatusOr<Tensor> Await(const Pending& pending);

  // The last operation. Returns `own`, or else another rank's failure, and names the rank
  // unless all have failed.
  Status Finish(const Status& own);
  // After Finish: false where MPI itself failed, so that other ranks may not have heard.
  bool all_know_the_end() const { return can_finish_; }
  // The error that all ranks have heard of, if any. Every later operation gives it.
  Status failure() const;

 private:
  using Operation = std::function<StatusOr<Tensor>()>;

  explicit RankGroup(const MpiCalls& mpi);

  Pending Enqueue(Operation operation);
  Pending Start(std::string purpose, Operation operation);
  void Serve();

  // These run on the group's thread.
  Status Vote(const std::string& purpose, const Status& own);
  Status FindLeast(std::span<int64_t> values);
  Status BroadcastText(std::string& text, int from_rank);
  StatusOr<Tensor> Gather(const Tensor& rows);
  StatusOr<Tensor> Broadcast(Tensor value);

  const MpiCalls& mpi_;
  RankPlace place_;
  std::atomic<bool> is_awaited_ = false;
  std::atomic<bool> can_finish_ =
      false;  // All ranks stand at the same point, so MPI can be shut down.

  mutable std::mutex mutex_;
  std::condition_variable has_work_;
  std::deque<std::packaged_task<StatusOr<Tensor>()>> queue_;  // An empty task ends the thread.
  Status failure_;
  std::thread thread_;
};

}  // namespace thaw::impl

#endif  // THAW_CORE_RANKS_RANK_GROUP_H_
