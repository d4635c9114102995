// Compiles a request once, as a session would, and forecasts its memory for any feeds.
#ifndef THAW_RUNTIME_MEMORY_FORECASTER_H_
#define THAW_RUNTIME_MEMORY_FORECASTER_H_

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runtime/compiler.h"
#include "runtime/memory/dry_run.h"
#include "runtime/restore_nodes.h"
#include "runtime/training/update.h"

namespace thaw::impl {

class Forecaster {
 public:
  // Both must outlive it, and the model must not grow. Each of `slots` has the shape of its weight.
  Forecaster(const SharedModel& model, const MemoryHost& host,
             const std::vector<OptimizerSlot>& slots);

  // Comes first.
  Status Compile(const Request& request);
  const std::vector<FeedSpec>& feeds() const { return compiled_.feeds; }
  StatusOr<MemoryForecast> Forecast(std::span<const DryFeed> feeds);

 private:
  StatusOr<DryRunResult> Walk(const Plan& plan, std::span<const DryFeed> feeds,
                              bool takes_first_arm);
  StatusOr<Shape> ShapeOf(const Variable& variable);
  StatusOr<Shape> ShapeOfInitialValue(const std::string& variable);

  const std::shared_ptr<const Model> model_;
  const NodeLookup nodes_;
  const std::map<std::string_view, const NodeDef*> assignments_;
  const MemoryHost& host_;
  std::map<std::string, std::string> weight_of_slot_;
  std::vector<std::unique_ptr<Device>> devices_;
  Registry registry_;
  SessionState state_;
  Compiler compiler_;
  Compiler plain_compiler_;  // Folding an initialiser would run it.
  Compiled compiled_;
  std::map<std::string, std::optional<Shape>> initial_shapes_;  // None while it is being found.
  int open_initializers_ = 0;
};

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_MEMORY_FORECASTER_H_
