// A session that takes steps of training, with all the state that a later run needs.
#ifndef THAW_RUNTIME_TRAINING_TRAINER_H_
#define THAW_RUNTIME_TRAINING_TRAINER_H_

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/io/checkpoint.h"
#include "core/io/npy.h"
#include "core/ranks/gradient_exchange.h"
#include "core/variable.h"
#include "runtime/training/host.h"
#include "runtime/training/step_graph.h"

namespace thaw::impl {

class NumericsCheck;

class Trainer {
 public:
  // A batch that is ready to run.
  struct Feeds {
    std::shared_ptr<Callable> callable;
    std::vector<Tensor> values;
  };
  enum class Purpose { kStep, kEvaluate };

  // `sample` is any batch; it tells which tensors the data feeds.
  static StatusOr<Trainer> Create(const Model& model, const TrainingOptions& options,
                                  const NamedTensors& sample, TrainingHost host);

  const StepGraph& graph() const { return graph_; }
  int64_t steps_done() const { return steps_done_; }
  const FileAccess& allowed_files() const { return session_->state().files(); }
  // The session's, or null. A step that fails it changes nothing.
  NumericsCheck* numerics() const;

  // One of these two comes first. The weights start as in `checkpoint`, which may be null.
  Status Start(const Checkpoint* checkpoint);
  Status Resume(const Checkpoint& checkpoint);
  static bool CanResume(const Checkpoint& checkpoint);
  // Every rank calls this next, and all but rank 0 call only this. They take over rank 0's state.
  Status ShareStart();

  // Changes nothing, so the state is still fit to save after a failure.
  StatusOr<Feeds> Bind(const NamedTensors& batch, Purpose purpose);
  // This rank's loss before the update, where one is known. `share` is its part of the batch.
  StatusOr<std::optional<double>> Step(Feeds feeds, double share);
  GradientExchange& exchange() const { return *GradientExchange::Of(session_->state()); }
  // The nodes of a step that store what only this rank has seen.
  const std::set<std::string>& own_writes() const { return *own_writes_; }
  // Whether the latest step, which may be under way or have failed, has written no variable.
  // A failed one has then left no trace, so the state is still fit to save.
  bool StepHasWrittenNothing() const { return CountWrites() == writes_before_step_; }
  // The loss. It takes no random numbers away from later steps.
  StatusOr<double> Evaluate(const Feeds& feeds);

  // Refuses variables that have taken on a NaN or an infinity since the start.
  Status CheckFinite() const;
  Status Save(std::string_view prefix);

  std::unique_ptr<Session> TakeSession() &&;

 private:
  using Variables = std::map<std::string, std::shared_ptr<Variable>>;  // By node.

  uint64_t CountWrites() const;
  SessionOptions OptionsForSession(const Model& model, const NamedTensors& sample) const;
  Status FindVariables();
  Status Initialize();
  Request RequestFor(const NamedTensors& batch, Purpose purpose);

  TrainingHost host_;
  StepGraph graph_;
  std::unique_ptr<Session> session_;
  Request step_request_;
  std::map<std::string, std::string> tensor_of_key_;
  Variables variables_;
  Variables slots_;
  Variables finite_at_start_;
  std::shared_ptr<std::set<std::string>> own_writes_ = std::make_shared<std::set<std::string>>();
  int64_t steps_done_ = 0;
  uint64_t writes_before_step_ = 0;
};

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_TRAINING_TRAINER_H_
