#include "runtime/session.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <map>
#include <mutex>
#include <set>
#include <tuple>
#include <utility>

#include "core/coarse_clock.h"
#include "core/io/writable_paths.h"
#include "runtime/compiler.h"
#include "runtime/executor.h"
#include "runtime/plan_epoch.h"
#include "runtime/plan_of.h"
#include "runtime/replay.h"
#include "runtime/stop_check.h"

namespace thaw::impl {

class Callable {
 public:
  explicit Callable(Request wanted) : request(std::move(wanted)) {}

  // Notes which of the plan's constants have changed. A variable that keeps changing soon
  // after a compilation, as between steps of training, stops being taken for a constant.
  bool IsStale() {
    constexpr int64_t kRunsThatRepayCompiling = 32;
    constexpr int kMostWastedCompilations = 2;
    bool stale = epoch != PlanEpoch();
    for (const FrozenVariable& frozen : plan->frozen) {
      if (frozen.is_current()) continue;
      stale = true;
      if (runs < kRunsThatRepayCompiling && ++wasted[frozen.variable] >= kMostWastedCompilations) {
        changing.insert(frozen.variable);
      }
    }
    return stale;
  }

  // An initialiser runs once, but its plan would keep a copy of the variables' first values.
  void ForgetIfInitializer() {
    constexpr size_t kBytesWorthCompilingAgain = 1 << 18;
    if (std::exchange(has_run, true) || !request.feeds.empty() || !request.fetches.empty()) return;
    size_t bytes = 0;
    for (const auto& [slot, value] : plan->constants) bytes += value.bytes();
    if (bytes < kBytesWorthCompilingAgain) return;
    idle.clear();
    replayer.reset();
    plan.reset();
  }

  // Set by the first compilation, and then constant.
  const Request request;
  std::vector<DType> feed_types;
  std::vector<PartialShape> feed_shapes;

  std::mutex mutex;                  // For the rest.
  std::shared_ptr<const Plan> plan;  // Null until it is compiled, and once it is forgotten.
  bool has_run = false;
  std::vector<std::unique_ptr<Executor>> idle;
  std::shared_ptr<Replayer> replayer;  // Null, or used only during a turn.
  int64_t runs = 0;                    // Of this plan.
  int64_t epoch = 0;
  std::map<const Variable*, int> wasted;
  std::set<const Variable*> changing;
};

namespace {

Status CheckFeeds(const Callable& callable, std::span<const Tensor> feeds) {
  const std::vector<std::string>& names = callable.request.feeds;
  THAW_REQUIRE(feeds.size() == names.size(), "expected ", Count(std::ssize(names), "feed"),
               ", but got ", feeds.size());
  for (size_t i = 0; i < feeds.size(); ++i) {
    THAW_REQUIRE(feeds[i].dtype() == callable.feed_types[i] &&
                     callable.feed_shapes[i].IsCompatibleWith(feeds[i].shape()),
                 "cannot feed ", feeds[i], " to '", names[i], "', which is ",
                 callable.feed_types[i],
                 callable.feed_shapes[i].has_rank() ? ToString(callable.feed_shapes[i]) : "");
  }
  return OkStatus();
}

// While it lives, it ends this thread's runs at a timeout, or once `cancellations` has risen.
class RunBounds {
 public:
  explicit RunBounds(const std::atomic<uint64_t>& cancellations)
      : cancellations_(cancellations), cancellations_before_(cancellations) {}

  void StartClock(std::optional<double> timeout) {
    timeout_ = timeout;
    if (timeout) start_ = std::chrono::steady_clock::now();
  }

  Status operator()() const {
    if (cancellations_ != cancellations_before_) return Cancelled("the run was cancelled");
    if (!timeout_ || CoarseNow() - start_ < std::chrono::duration<double>(*timeout_))
      return OkStatus();
    return ErrorMaker<StatusCode::kDeadlineExceeded>()("the run was stopped at its timeout of ",
                                                       *timeout_, " s");
  }

 private:
  std::optional<double> timeout_;
  std::chrono::steady_clock::time_point start_;
  const std::atomic<uint64_t>& cancellations_;
  uint64_t cancellations_before_;
  StopCheck check_{*this};
};

}  // namespace

class Session::Impl {
  // First, so that they outlive every tensor in their memory.
  const std::vector<std::unique_ptr<Device>> devices_;
  // Plans point into these. The last is the latest; `mutex_` guards the list.
  std::vector<std::shared_ptr<const Registry>> registries_;

 public:
  Impl(std::shared_ptr<const SharedModel> source, std::shared_ptr<const Registry> ops,
       SessionOptions options, std::vector<std::unique_ptr<Device>> devices)
      : devices_(std::move(devices)), model(std::move(source)), options_(std::move(options)) {
    AddCompiler(std::move(ops));
    if (!model->first().folder.empty()) state.files().Allow(model->first().folder);
    for (const std::string& path : options_.allowed_paths) {
      state.files().Allow(path);
      WritablePaths(state).Allow(path);
    }
  }

  StatusOr<std::shared_ptr<Callable>> Prepare(const Request& request) {
    const auto turn = TakeTurn();
    std::shared_ptr<Callable> callable = FindOrAdd(request);
    const std::lock_guard lock(callable->mutex);
    if (callable->plan == nullptr) THAW_RETURN_IF_ERROR(Compile(*callable));
    return callable;
  }

  Status Run(Callable& callable, std::span<const Tensor> feeds, std::vector<Tensor>& results,
             RunObserver* observer, std::optional<double> timeout) {
    THAW_RETURN_IF_ERROR(CheckFeeds(callable, feeds));
    RunBounds bounds(cancellations);
    if (observer == nullptr) observer = watcher.get();
    const auto turn = TakeTurn();
    THAW_ASSIGN_OR_RETURN(std::unique_ptr<Executor> executor, TakeExecutor(callable));
    bounds.StartClock(timeout ? timeout : options_.timeout);
    const std::shared_ptr<Replayer> replayer =
        turn.owns_lock() && observer == nullptr ? callable.replayer : nullptr;
    Status status = replayer ? replayer->Run(*executor, feeds, results)
                             : executor->Run(feeds, results, observer);
    const std::lock_guard lock(callable.mutex);
    if (&executor->plan() == callable.plan.get()) callable.idle.push_back(std::move(executor));
    callable.ForgetIfInitializer();
    return status;
  }

  std::unique_lock<std::recursive_mutex> TakeTurn() {
    if (devices_.size() == 1 && watcher == nullptr) return {};
    return std::unique_lock(accelerators_mutex_);
  }

  const Registry& registry() {
    const std::lock_guard lock(mutex_);
    return *registries_.back();
  }
  const SessionOptions& options() const { return options_; }

  PlacedNodes Placement() {
    const std::lock_guard lock(mutex_);
    return placement_;
  }

  const std::shared_ptr<const SharedModel> model;
  SessionState state;
  std::atomic<int64_t> replays = 0;
  std::atomic<uint64_t> cancellations = 0;
  std::shared_ptr<RunObserver> watcher;

 private:
  using Key =
      std::tuple<std::vector<std::string>, std::vector<std::string>, std::vector<std::string>>;
  struct Cached {
    std::shared_ptr<Callable> callable;
    uint64_t last_use = 0;
  };

  std::shared_ptr<Callable> FindOrAdd(const Request& request) {
    constexpr size_t kMostPlans = 128;
    const std::lock_guard lock(mutex_);
    Cached& cached = cache_[{request.feeds, request.fetches, request.targets}];
    if (cached.callable == nullptr) cached.callable = std::make_shared<Callable>(request);
    cached.last_use = ++uses_;
    if (cache_.size() > kMostPlans) {
      cache_.erase(std::min_element(cache_.begin(), cache_.end(), [](const auto& a, const auto& b) {
        return a.second.last_use < b.second.last_use;
      }));
    }
    return cached.callable;
  }

  void AddCompiler(std::shared_ptr<const Registry> ops) {
    registries_.push_back(std::move(ops));
    compiler_ = std::make_shared<const Compiler>(
        *model, *registries_.back(), devices_, state,
        Compiler::Options{options_.strict_placement, options_.optimize, options_.weigh_copies,
                          options_.left_out, options_.check_numerics || options_.compare_devices,
                          options_.amend_graph});
  }

  StatusOr<std::shared_ptr<const Compiler>> LatestCompiler() {
    const std::lock_guard lock(mutex_);
    if (options_.newer_registry) {
      THAW_ASSIGN_OR_RETURN(auto newer, options_.newer_registry());
      if (newer != nullptr) AddCompiler(std::move(newer));
    }
    return compiler_;
  }

  // With the callable's mutex held.
  Status Compile(Callable& callable) {
    const CompilingScope compiling;
    RunBounds bounds(cancellations);  // Twin trials run the graph's functions.
    bounds.StartClock(options_.timeout);
    const int64_t epoch = PlanEpoch();
    THAW_ASSIGN_OR_RETURN(const auto compiler, LatestCompiler());
    THAW_ASSIGN_OR_RETURN(Compiled compiled,
                          compiler->Compile(callable.request, callable.changing));
    for (size_t i = 0; i < callable.feed_types.size(); ++i) {
      if (compiled.feeds[i].dtype == callable.feed_types[i]) continue;
      return FailedPrecondition("the op of the fed tensor '", callable.request.feeds[i],
                                "' was redefined with another dtype; open a new session");
    }
    callable.feed_types.reserve(compiled.feeds.size());  // So that no failure parts the two.
    callable.feed_shapes.reserve(compiled.feeds.size());
    for (size_t i = callable.feed_types.size(); i < compiled.feeds.size(); ++i) {
      callable.feed_types.push_back(compiled.feeds[i].dtype);
      callable.feed_shapes.push_back(std::move(compiled.feeds[i].shape));
    }
    callable.idle.clear();
    callable.plan = std::make_shared<const Plan>(std::move(compiled.plan));
    callable.replayer = options_.optimize ? Replayer::For(*callable.plan, replays) : nullptr;
    callable.runs = 0;
    callable.epoch = epoch;
    state.ForgetUnusedConstants();
    TrimHostAllocator();  // Weights on their way to being packed leave blocks that no run wants.
    const std::lock_guard lock(mutex_);
    for (auto& [name, placed] : compiled.placed) placement_[name] = std::move(placed);
    return OkStatus();
  }

  StatusOr<std::unique_ptr<Executor>> TakeExecutor(Callable& callable) {
    const std::lock_guard lock(callable.mutex);
    if (callable.plan == nullptr || callable.IsStale()) THAW_RETURN_IF_ERROR(Compile(callable));
    ++callable.runs;
    if (callable.idle.empty()) {
      return std::make_unique<Executor>(callable.plan, state, options_.check_shapes);
    }
    std::unique_ptr<Executor> executor = std::move(callable.idle.back());
    callable.idle.pop_back();
    return executor;
  }

  const SessionOptions options_;
  std::recursive_mutex accelerators_mutex_;

  std::mutex mutex_;  // For the rest.
  std::shared_ptr<const Compiler> compiler_;
  std::map<Key, Cached> cache_;
  uint64_t uses_ = 0;
  PlacedNodes placement_;
};

Session::Session(std::shared_ptr<const SharedModel> model, std::shared_ptr<const Registry> registry,
                 SessionOptions options, std::vector<std::unique_ptr<Device>> devices) {
  if (devices.empty()) devices.push_back(MakeCpuDevice(options.threads));
  impl_ = std::make_unique<Impl>(std::move(model), std::move(registry), std::move(options),
                                 std::move(devices));
}

Session::~Session() {
  impl_.reset();
  TrimHostAllocator();
}

const Model& Session::model() const { return impl_->model->first(); }
const Registry& Session::registry() const { return impl_->registry(); }
const SessionOptions& Session::options() const { return impl_->options(); }
SessionState& Session::state() { return impl_->state; }

StatusOr<std::shared_ptr<Callable>> Session::Prepare(const Request& request) {
  return Catching([&] { return impl_->Prepare(request); });
}

std::shared_ptr<const Plan> PlanOf(Callable& callable) {
  const std::lock_guard lock(callable.mutex);
  return callable.plan;
}

const std::vector<DType>& Session::FeedTypes(const Callable& callable) {
  return callable.feed_types;
}

Status Session::Run(Callable& callable, std::span<const Tensor> feeds, std::vector<Tensor>& results,
                    RunObserver* observer, std::optional<double> timeout) {
  return Catching([&] { return impl_->Run(callable, feeds, results, observer, timeout); });
}

StatusOr<std::vector<Tensor>> Session::Run(const Request& request, std::span<const Tensor> feeds,
                                           std::optional<double> timeout) {
  THAW_ASSIGN_OR_RETURN(const std::shared_ptr<Callable> callable, Prepare(request));
  std::vector<Tensor> results;
  THAW_RETURN_IF_ERROR(Run(*callable, feeds, results, /*observer=*/nullptr, timeout));
  return results;
}

void Session::Cancel() { ++impl_->cancellations; }

std::unique_lock<std::recursive_mutex> Session::TakeTurn() { return impl_->TakeTurn(); }

void Session::Watch(std::shared_ptr<RunObserver> watcher) { impl_->watcher = std::move(watcher); }
RunObserver* Session::watcher() const { return impl_->watcher.get(); }

int64_t Session::replays() const { return impl_->replays; }

PlacedNodes Session::Placement() const { return impl_->Placement(); }

}  // namespace thaw::impl
