#ifndef THAW_RUNTIME_COMPILER_H_
#define THAW_RUNTIME_COMPILER_H_

#include <functional>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "graph/inline.h"
#include "graph/node_index.h"
#include "graph/request.h"
#include "graph/shared_model.h"
#include "runtime/placed_node.h"
#include "runtime/plan.h"
#include "runtime/twin_trials.h"

namespace thaw::impl {

struct FeedSpec {
  DType dtype;
  PartialShape shape;
};

struct Compiled {
  Plan plan;
  std::vector<FeedSpec> feeds;
  PlacedNodes placed;
};

// The whole way from a file's graph to a plan. Safe from several threads.
class Compiler {
 public:
  struct Options {
    bool strict_placement = false;
    bool optimize = true;
    bool weigh_copies = true;
    std::set<std::string> left_out;                             // See CheckRunnable.
    bool keep_constants = false;                                // See Lower.
    std::function<Status(Graph&, const Request&)> amend_graph;  // See SessionOptions.
  };

  // `devices` are in order of preference, and the last is the host. All must outlive the plans.
  Compiler(const SharedModel& model, const Registry& registry,
           const std::vector<std::unique_ptr<Device>>& devices, SessionState& state,
           Options options);

  // The variables in `changing` are never taken as constants.
  StatusOr<Compiled> Compile(const Request& request,
                             const std::set<const Variable*>& changing) const;

 private:
  struct Source {
    std::shared_ptr<const Model> model;
    NodeIndex index;
  };

  std::shared_ptr<const Source> LatestSource() const;
  StatusOr<Compiled> CompileWith(const CallReview& review, const Request& request,
                                 const std::set<const Variable*>& changing) const;

  const SharedModel& model_;
  mutable std::mutex mutex_;
  mutable std::shared_ptr<const Source> source_;
  const Registry& registry_;
  const std::vector<std::unique_ptr<Device>>& devices_;
  std::vector<DeviceName> device_names_;
  SessionState& state_;
  Options options_;
  mutable TwinTrials twin_trials_{registry_};
};

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_COMPILER_H_
