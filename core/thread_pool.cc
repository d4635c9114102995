#include "core/thread_pool.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <exception>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "core/allocator.h"

namespace thaw::impl {
namespace {

using Task = absl::FunctionRef<void(int64_t, int)>;

int UsableCores() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof(cores), &cores) == 0) return CPU_COUNT(&cores);
  return static_cast<int>(std::max(1U, std::thread::hardware_concurrency()));
}

void Pause() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

// Spins until `done()` or for about the cost of a sleep and a wake-up; says which.
template <typename Done>
bool SpinUntil(const Done& done) {
  constexpr auto kSpinTime = std::chrono::microseconds(80);
  constexpr int kChecksPerClockRead = 32;
  if (done()) return true;
  const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
  do {
    for (int i = 0; i < kChecksPerClockRead; ++i) {
      if (done()) return true;
      Pause();
    }
  } while (std::chrono::steady_clock::now() < deadline);
  return false;
}

}  // namespace

class ThreadPool::Workers {
 public:
  explicit Workers(int size) : shares_(size) {}

  void Stop() {
    stopping_ = true;
    Announce();
    for (std::thread& thread : threads_) thread.join();
  }

  // A forked child has none of the threads that `threads_` speaks of.
  bool was_forked() const { return !threads_.empty() && getpid() != process_; }

  // False, having run nothing, where another call has the workers.
  bool TryRun(int64_t count, Task task) {
    if (busy_.exchange(true, std::memory_order_acquire)) return false;
    if (!started_) Start();
    const auto size = static_cast<int64_t>(shares_.size());
    for (int64_t t = 0; t < size; ++t) {
      shares_[t].next.store((count * t + size - 1) / size, std::memory_order_relaxed);
      shares_[t].end = (count * (t + 1) + size - 1) / size;
    }
    task_ = &task;
    members_.store(kOpen, std::memory_order_release);
    Announce();
    Drain(0);
    members_.fetch_sub(kOpen, std::memory_order_acq_rel);
    while (!SpinUntil([&] { return members_.load(std::memory_order_acquire) == 0; })) {
      std::this_thread::yield();
    }
    const std::exception_ptr failure = std::exchange(failure_, nullptr);
    busy_.store(false, std::memory_order_release);
    if (failure) std::rethrow_exception(failure);
    return true;
  }

 private:
  struct alignas(kAlignment) Share {
    std::atomic<int64_t> next = 0;
    int64_t end = 0;
  };
  // In `members_`, above the count of workers inside the job: more may join.
  static constexpr int kOpen = 1 << 30;

  // Threads start on first use, as many small models never need them.
  void Start() {
    started_ = true;
    process_ = getpid();
    try {
      for (int thread = 1; thread < static_cast<int>(shares_.size()); ++thread) {
        threads_.emplace_back([this, thread] { Serve(thread); });
      }
    } catch (const std::exception&) {
      // The threads that did start take over the other shares.
    }
  }

  void Announce() {
    job_number_.fetch_add(1);
    if (sleepers_.load() > 0) job_number_.notify_all();
  }

  void Serve(int thread) {
    for (int seen = 0; !stopping_;) {
      if (!SpinUntil([&] { return job_number_.load(std::memory_order_acquire) != seen; })) {
        sleepers_.fetch_add(1);
        job_number_.wait(seen);
        sleepers_.fetch_sub(1);
      }
      seen = job_number_.load(std::memory_order_acquire);
      if (TryJoin()) {
        Drain(thread);
        members_.fetch_sub(1, std::memory_order_release);
      }
    }
  }

  bool TryJoin() {
    int members = members_.load(std::memory_order_relaxed);
    while (members >= kOpen) {
      if (members_.compare_exchange_weak(members, members + 1, std::memory_order_acquire)) {
        return true;
      }
    }
    return false;
  }

  void Drain(int thread) {
    try {
      for (size_t turn = 0; turn < shares_.size(); ++turn) {
        Share& share = shares_[(thread + turn) % shares_.size()];
        while (share.next.load(std::memory_order_relaxed) < share.end) {
          const int64_t index = share.next.fetch_add(1, std::memory_order_relaxed);
          if (index < share.end) (*task_)(index, thread);
        }
      }
    } catch (const std::exception&) {
      const std::lock_guard lock(failure_mutex_);
      failure_ = std::current_exception();
    }
  }

  alignas(kAlignment) std::atomic<int> job_number_ = 0;
  std::atomic<int> members_ = 0;
  std::atomic<bool> stopping_ = false;
  const Task* task_ = nullptr;
  std::vector<Share> shares_;

  alignas(kAlignment) std::atomic<bool> busy_ = false;
  std::atomic<int> sleepers_ = 0;
  bool started_ = false;
  pid_t process_ = 0;
  std::vector<std::thread> threads_;
  std::mutex failure_mutex_;
  std::exception_ptr failure_;
};

ThreadPool::ThreadPool(int threads)
    : size_(threads > 0 ? threads : UsableCores()), workers_(std::make_unique<Workers>(size_)) {}

ThreadPool::~ThreadPool() {
  if (workers_->was_forked()) {
    [[maybe_unused]] const Workers* abandoned = workers_.release();
  } else {
    workers_->Stop();
  }
}

void ThreadPool::ForEachTask(int64_t count, Task task) {
  if (size_ > 1 && count > 1 && workers_->TryRun(count, task)) return;
  for (int64_t index = 0; index < count; ++index) task(index, 0);
}

void ThreadPool::ShareRanges(int64_t count, double cost,
                             absl::FunctionRef<void(int64_t, int64_t)> body) {
  // Several ranges for each thread even out a late start, where there is work enough.
  constexpr double kMostRangesPerThread = 4;
  const double worth = 2 * static_cast<double>(count) * cost / kLeastSharedCycles;
  auto ranges = static_cast<int64_t>(std::min(worth, kMostRangesPerThread * size_));
  if (ranges > size_) ranges -= ranges % size_;
  ranges = std::min(ranges, count);
  ForEachTask(ranges, [&](int64_t index, int /*thread*/) {
    body(count * index / ranges, count * (index + 1) / ranges);
  });
}

}  // namespace thaw::impl
