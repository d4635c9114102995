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
#include "core/core_distance.h"
#include "core/subnormals.h"

namespace thaw::impl {
namespace {

using Clock = std::chrono::steady_clock;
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
  const auto deadline = Clock::now() + kSpinTime;
  do {
    for (int i = 0; i < kChecksPerClockRead; ++i) {
      if (done()) return true;
      Pause();
    }
  } while (Clock::now() < deadline);
  return false;
}

// The system may wake a thread on its waker's core, and leave the two to take turns there.
void LeaveCore(int core) {
  cpu_set_t allowed;
  if (core < 0 || sched_getcpu() != core || sched_getaffinity(0, sizeof(allowed), &allowed) != 0) {
    return;
  }
  cpu_set_t others = allowed;
  CPU_CLR(core, &others);
  if (sched_setaffinity(0, sizeof(others), &others) == 0) {
    sched_setaffinity(0, sizeof(allowed), &allowed);
  }
}

}  // namespace

// A cache line takes 50 to 150 ns to move between cores, and a short job is mostly a chain of such
// moves. So all that passes between the caller and a worker lies in one line, the worker's seat.
class ThreadPool::Workers {
 public:
  explicit Workers(int size) : seats_(size) {}

  void Stop() {
    stopping_ = true;
    Wake();
    for (std::thread& thread : threads_) thread.join();
  }

  // A forked child has none of the threads that `threads_` speaks of.
  bool was_forked() const { return !threads_.empty() && getpid() != process_; }

  // False, having run nothing, where another call has the workers.
  bool TryRun(int64_t count, Task task) {
    if (busy_.exchange(true, std::memory_order_acquire)) return false;
    if (!started_) Start();
    const int threads = static_cast<int>(std::min(count, std::ssize(seats_)));
    const Job job = {&task, threads, count > threads};
    for (int t = 0; job.has_shares && t < threads; ++t) {
      seats_[t].next.store((count * t + threads - 1) / threads, std::memory_order_relaxed);
      seats_[t].end = (count * (t + 1) + threads - 1) / threads;
    }
    Offer(job);
    Work(job, 0, 0);
    for (int t = 1; t < threads; ++t) {
      if (TakeOffer(seats_[t], State::kIdle) && !job.has_shares) Work(job, t, 0);
    }
    for (int t = 1; t < threads; ++t) {
      const auto is_idle = [&] {
        return seats_[t].state.load(std::memory_order_acquire) == State::kIdle;
      };
      while (!SpinUntil(is_idle)) std::this_thread::yield();
    }
    const std::exception_ptr failure = std::exchange(failure_, nullptr);
    busy_.store(false, std::memory_order_release);
    if (failure) std::rethrow_exception(failure);
    return true;
  }

 private:
  struct Job {
    const Task* task = nullptr;
    int threads = 0;
    bool has_shares = false;  // Otherwise each thread has the one task of its own number.
  };
  enum class State : uint8_t { kIdle, kOffered, kTaken };
  // Twice a line, as some processors fetch lines in pairs.
  struct alignas(2 * kAlignment) Seat {
    std::atomic<State> state = State::kIdle;
    Job job;
    std::atomic<int64_t> next = 0;  // What is left of the thread's share.
    int64_t end = 0;
  };

  // Threads start on first use, as many small models never need them.
  void Start() {
    started_ = true;
    process_ = getpid();
    try {
      for (int thread = 1; thread < std::ssize(seats_); ++thread) {
        threads_.emplace_back([this, thread] { Serve(thread); });
      }
    } catch (const std::exception&) {
      // The threads that did start take over the other shares.
    }
  }

  void Offer(const Job& job) {
    const bool samples = !job.has_shares && WantsCoreDistanceSample();
    const Clock::time_point start = samples ? Clock::now() : Clock::time_point();
    for (int t = 1; t < job.threads; ++t) {
      seats_[t].job = job;
      seats_[t].state.store(State::kOffered, std::memory_order_release);
    }
    // As an update, this waits until the offers can be seen.
    if (sleepers_.fetch_add(0) > 0) return Wake();
    if (samples) SampleCoreDistance(start);
  }

  void Wake() {
    callers_core_.store(sched_getcpu(), std::memory_order_relaxed);
    wake_ups_.fetch_add(1);
    wake_ups_.notify_all();
  }

  static bool TakeOffer(Seat& seat, State next) {
    State offered = State::kOffered;
    return seat.state.load(std::memory_order_relaxed) == offered &&
           seat.state.compare_exchange_strong(offered, next);
  }

  void Serve(int thread) {
    const SubnormalsAsZero as_in_a_run;
    Seat& seat = seats_[thread];
    while (!stopping_) {
      if (!SpinUntil([&] { return TakeOffer(seat, State::kTaken); })) {
        const int seen = wake_ups_.load();
        sleepers_.fetch_add(1);
        if (!stopping_ && seat.state.load() != State::kOffered) wake_ups_.wait(seen);
        sleepers_.fetch_sub(1);
        LeaveCore(callers_core_.load(std::memory_order_relaxed));
        continue;
      }
      Work(seat.job, thread, thread);
      seat.state.store(State::kIdle, std::memory_order_release);
    }
  }

  // Does the tasks of seat `first`, and then helps the others.
  void Work(const Job job, int first, int thread) {
    try {
      if (!job.has_shares) return (*job.task)(first, thread);
      for (int turn = 0; turn < job.threads; ++turn) {
        Seat& seat = seats_[(first + turn) % job.threads];
        while (seat.next.load(std::memory_order_relaxed) < seat.end) {
          const int64_t index = seat.next.fetch_add(1, std::memory_order_relaxed);
          if (index < seat.end) (*job.task)(index, thread);
        }
      }
    } catch (const std::exception&) {
      const std::lock_guard lock(failure_mutex_);
      failure_ = std::current_exception();
    }
  }

  // Seldom written.
  alignas(kAlignment) std::vector<Seat> seats_;
  std::atomic<bool> stopping_ = false;
  std::atomic<int> wake_ups_ = 0;
  std::atomic<int> callers_core_ = -1;

  alignas(2 * kAlignment) std::atomic<bool> busy_ = false;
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
  // count * index / ranges, but an axis of an empty tensor may be too long for that product.
  const auto start = [&](int64_t index) {
    return count / ranges * index + count % ranges * index / ranges;
  };
  ForEachTask(ranges, [&](int64_t index, int /*thread*/) { body(start(index), start(index + 1)); });
}

}  // namespace thaw::impl
