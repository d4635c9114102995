// Ends a run, and undoes it, when NaN or infinity reaches a fetch or a variable.
#ifndef THAW_RUNTIME_MONITORING_NUMERICS_H_
#define THAW_RUNTIME_MONITORING_NUMERICS_H_

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/io/npy.h"
#include "core/random_streams.h"
#include "runtime/monitoring/origin_tracker.h"
#include "runtime/observer.h"
#include "runtime/session.h"

namespace thaw::impl {

// The watcher of a session whose options have `check_numerics`. Such a session fuses nothing, so
// the check sees each node of the user's graph. Use it between runs only during a turn.
class NumericsCheck final : public RunObserver {
 public:
  // What the latest run, which failed the check, was given.
  struct Evidence {
    Request request;
    NamedTensors feeds;
    NamedTensors node_inputs;
  };

  explicit NumericsCheck(Session& session) : session_(session) {}
  // Null where the session has none.
  static NumericsCheck* Of(const Session& session);

  // Of the latest run.
  const NumericsReport& report() const { return report_; }
  const std::optional<Evidence>& evidence() const { return evidence_; }
  // For the report of the next run.
  void SetTrainingStep(int64_t step) { training_step_ = step; }

  Status BeginRun(const Plan& plan, std::span<Tensor> slots) override;
  Status Before(const Instruction& instruction) override;
  Status After(const Instruction& instruction) override;
  void EndIteration(const Instruction& end, bool repeats) override;
  Status EndRun(Status status) override;

 private:
  struct RequestFacts {
    int64_t runs = 0;
    const Plan* plan = nullptr;  // Never dereferenced.
    std::vector<Plan::Port> flawed_constants;
  };

  bool Blame(std::span<const Source> sources, std::string reaches);
  void BlameInputsOrFetches(bool has_failed);
  void KeepEvidence();
  Status Undo();

  Session& session_;
  const std::unique_ptr<Device> host_ = MakeCpuDevice(1);
  std::map<std::string, RequestFacts> requests_;
  std::optional<int64_t> training_step_;
  NumericsReport report_;
  std::optional<Evidence> evidence_;

  // Of the current run.
  const Plan* plan_ = nullptr;
  const Instruction* current_ = nullptr;
  std::optional<OriginTracker> tracker_;
  std::vector<Tensor> feeds_;
  std::map<std::shared_ptr<Variable>, Tensor> old_values_;
  RandomStreams::Positions old_positions_;
  std::shared_ptr<Witness> culprit_;
};

// The report of a failed check travels with its error, as JSON. Adding context drops it.
Status WithNumericsReport(Status error, const NumericsReport& report);
std::optional<std::string> NumericsReportIn(const Status& error);

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_MONITORING_NUMERICS_H_
