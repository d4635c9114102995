// Runs a model: holds its variables, and a compiled plan for each kind of request.
#ifndef THAW_RUNTIME_SESSION_H_
#define THAW_RUNTIME_SESSION_H_

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "core/registry.h"
#include "graph/model.h"
#include "graph/request.h"
#include "graph/shared_model.h"
#include "runtime/placed_node.h"

namespace thaw::impl {

class Graph;

struct SessionOptions {
  int threads = 0;              // Zero means one for each core.
  std::string gpus = "auto";    // For whoever opens the devices; see docs/gpu.md.
  std::optional<int> only_gpu;  // Likewise: which one of them is this process's own.
  // Keeps work on the host where copying it to a GPU and back would cost more than it saves.
  bool weigh_copies = true;
  bool strict_placement = false;
  bool optimize = true;
  std::optional<double> timeout;  // In seconds, for each run.
  // Holds every result against its op's shape function. For tests of those functions.
  bool check_shapes = false;
  // Where the graph may read and write files. It may also read the model's folder.
  std::vector<std::string> allowed_paths;
  std::set<std::string> left_out;  // Ops that thaw has but the registry lacks, for errors.
  // Asked before each compilation, by one thread at a time. Null where no op has been added.
  std::function<StatusOr<std::shared_ptr<const Registry>>()> newer_registry;
  // May change a request's graph once its gradients are expanded, before it is optimised.
  std::function<Status(Graph&, const Request&)> amend_graph;
  // For whoever opens the session; see runtime/monitoring. At most one may be set.
  bool check_numerics = false;
  bool compare_devices = false;
};

// A request that has been checked and compiled. It must not outlive its session.
class Callable;
class RunObserver;

// Every method is safe from several threads at once, and none throws.
class Session {
 public:
  // Runs nothing: see runtime/restore.h for what a SavedModel needs first.
  // `devices` are in order of preference, and the last is the host. None means the host alone.
  Session(std::shared_ptr<const SharedModel> model, std::shared_ptr<const Registry> registry,
          SessionOptions options, std::vector<std::unique_ptr<Device>> devices = {});
  ~Session();

  // As it was loaded. Requests also see the nodes that have been added since.
  const Model& model() const;
  const Registry& registry() const;
  const SessionOptions& options() const;
  SessionState& state();
  // A GPU has one queue for the session, so runs take turns and each meets only its own faults.
  // Whoever reads or sets variables outside a run takes a turn too, before the state's lock.
  std::unique_lock<std::recursive_mutex> TakeTurn();

  // Compiles on first use of a request; later calls are a look-up.
  StatusOr<std::shared_ptr<Callable>> Prepare(const Request& request);
  // The dtype that each feed must have.
  static const std::vector<DType>& FeedTypes(const Callable& callable);

  // `feeds` are in the order of the request, and may borrow the caller's memory.
  // `results` gets a tensor for each fetch, which nothing else can see or change.
  // A `timeout` takes the place of the session's. See also runtime/stop_check.h.
  Status Run(Callable& callable, std::span<const Tensor> feeds, std::vector<Tensor>& results,
             RunObserver* observer = nullptr, std::optional<double> timeout = {});
  // Prepare and Run in one.
  StatusOr<std::vector<Tensor>> Run(const Request& request, std::span<const Tensor> feeds = {},
                                    std::optional<double> timeout = {});
  // Ends the runs that are in progress, soon, and no later one. Safe in a signal handler.
  void Cancel();

  // From now on, runs that bring no observer of their own get this one, and take turns.
  // Call it before other threads use the session.
  void Watch(std::shared_ptr<RunObserver> watcher);
  RunObserver* watcher() const;

  // For each node of the plans compiled so far, its device and the reason.
  PlacedNodes Placement() const;
  // How many runs were replays of a recording; see runtime/replay.h.
  int64_t replays() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_SESSION_H_
