// The threads that work inside a kernel.
#ifndef THAW_CORE_THREAD_POOL_H_
#define THAW_CORE_THREAD_POOL_H_

#include <cstdint>
#include <memory>

#include "absl/functional/function_ref.h"

namespace thaw::impl {

// The calling thread always takes part, and takes over whatever no worker has
// started. A call therefore never waits for a worker that is asleep or has no
// core, and calls that nest or overlap simply run on their own thread.
// An exception in a task is thrown again by the call.
class ThreadPool {
 public:
  // `threads` counts the caller. Zero means one for each core that the process may use.
  explicit ThreadPool(int threads);
  ~ThreadPool();

  int size() const { return size_; }

  // Calls `task(index, thread)` for each index in [0, count). Thread t starts on
  // the t-th contiguous share, so calls of equal count find their data in the same
  // core's cache, and then helps the others. `thread` < size() can index scratch memory.
  void ForEachTask(int64_t count, absl::FunctionRef<void(int64_t index, int thread)> task);

  // Calls `body(begin, end)` on ranges that cover [0, count). `cost` is roughly the
  // cycles for one item; work too small to repay a hand-over stays on the caller.
  template <typename Body>
  void ParallelFor(int64_t count, double cost, const Body& body) {
    if (count <= 0) return;
    if (size_ == 1 || count == 1 || static_cast<double>(count) * cost < kLeastSharedCycles) {
      body(int64_t{0}, count);
    } else {
      ShareRanges(count, cost, body);
    }
  }

  // Handing work over and fetching its results from another core's cache takes about this long.
  static constexpr double kLeastSharedCycles = 12000;

 private:
  class Workers;

  void ShareRanges(int64_t count, double cost, absl::FunctionRef<void(int64_t, int64_t)> body);

  int size_;
  std::unique_ptr<Workers> workers_;
};

}  // namespace thaw::impl

#endif  // THAW_CORE_THREAD_POOL_H_
