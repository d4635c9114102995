// Replays a plan's work on a GPU, in place of stepping through it. docs/gpu.md has the rules.
#ifndef THAW_RUNTIME_REPLAY_H_
#define THAW_RUNTIME_REPLAY_H_

#include <atomic>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/recorder.h"
#include "runtime/executor.h"
#include "runtime/replay_fitness.h"
#include "runtime/replay_variables.h"

namespace thaw::impl {

// For one plan, and for the thread whose turn it is to use the session's GPUs and variables.
class Replayer {
 public:
  // Null for a plan that can never be replayed. Each replayed run adds one to `replays`.
  static std::shared_ptr<Replayer> For(const Plan& plan, std::atomic<int64_t>& replays);

  Replayer(ReplayInputs inputs, std::atomic<int64_t>& replays)
      : inputs_(std::move(inputs)),
        variables_(inputs_.variables, inputs_.gpu),
        recorder_(*inputs_.gpu->recorder()),
        replays_(replays) {}

  // As `executor.Run`.
  Status Run(Executor& executor, std::span<const Tensor> feeds, std::vector<Tensor>& results);

 private:
  // The runs whose feeds look the same to the host. The first is ordinary, the second a
  // rehearsal, and the third is captured.
  struct Series {
    uint64_t last_use = 0;
    int wasted_rehearsals = 0;
    std::optional<size_t> crossing_bytes;  // From a rehearsal that is still to be captured.
    VariableLocations variables;
    std::vector<Variable*> moved;
    std::shared_ptr<Recording> recording;
    int64_t plays = 0;
    // By fetch. One that the host computes is always the same; for the others, only a model.
    std::vector<Tensor> results;
    std::vector<size_t> downloaded;
  };

  Series* FindSeries(std::span<const Tensor> feeds);
  bool IsUploaded(std::span<const Tensor> feeds, size_t index) const;
  Status Rehearse(Series& series, Executor& executor, std::span<const Tensor> feeds,
                  std::vector<Tensor>& results);
  Status Capture(Series& series, Executor& executor, std::span<const Tensor> feeds);
  Status QueueRun(Series& series, Executor& executor, std::span<const Tensor> feeds);
  // False where the run has still to be done.
  StatusOr<bool> Play(Series& series, std::span<const Tensor> feeds, std::vector<Tensor>& results);

  const ReplayInputs inputs_;
  PlanVariables variables_;
  Recorder& recorder_;
  std::atomic<int64_t>& replays_;
  std::map<std::string, Series> series_;
  uint64_t uses_ = 0;
  bool has_given_up_ = false;
};

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_REPLAY_H_
