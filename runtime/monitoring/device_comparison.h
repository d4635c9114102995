// Holds each node that runs on a GPU against the CPU's kernel, on the same inputs.
#ifndef THAW_RUNTIME_MONITORING_DEVICE_COMPARISON_H_
#define THAW_RUNTIME_MONITORING_DEVICE_COMPARISON_H_

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/variable.h"
#include "runtime/monitoring/loop_counter.h"
#include "runtime/observer.h"
#include "runtime/session.h"

namespace thaw::impl {

struct Divergence {
  std::string node;
  std::string op;
  std::string description;
  std::string device;
  std::vector<Iteration> iterations;
  std::vector<std::string> inputs;  // Their dtypes and shapes.
  std::string output;               // "output 0", or the variable that the node writes.
  std::string type;
  int64_t count = 0;  // Of the elements that differ. Zero where the shapes do.
  Shape element;      // The worst.
  std::string on_device;
  std::string on_cpu;
};

struct DeviceComparison {
  int64_t compared = 0;                 // Nodes.
  std::map<std::string, int> skipped;   // How many nodes of each op could not be run twice.
  std::vector<Divergence> divergences;  // The first at each node, in the order of the run.
};

std::string ComparisonText(const DeviceComparison& comparison);

// The watcher of a session whose options have `compare_devices`. A run goes on with the GPU's
// results, and fails at its end if any diverged. Use it between runs only during a turn.
class DeviceComparer final : public RunObserver {
 public:
  explicit DeviceComparer(Session& session)
      : session_(session), host_(MakeCpuDevice(session.options().threads)) {}
  // Null where the session has none.
  static DeviceComparer* Of(const Session& session);

  // Of the latest run.
  const DeviceComparison& report() const { return report_; }

  Status BeginRun(const Plan& plan, std::span<Tensor> slots) override;
  Status Before(const Instruction& instruction) override;
  Status After(const Instruction& instruction) override;
  void EndIteration(const Instruction& end, bool repeats) override {
    loops_.EndIteration(end, repeats);
  }
  Status EndRun(Status status) override;

 private:
  bool CopyInputs(const Instruction& instruction);
  void Compare(const Instruction& instruction, const std::string& label, const Tensor& got,
               const Tensor& wanted);

  Session& session_;
  const std::unique_ptr<Device> host_;
  DeviceComparison report_;

  // Of the current run.
  std::span<Tensor> slots_;
  LoopCounter loops_;
  std::set<const Step*> compared_;
  std::set<const Step*> skipped_;
  std::set<const Step*> diverged_;

  // Of the current instruction: copies on the host, and each variable with its copy.
  std::optional<std::vector<Tensor>> inputs_;
  std::vector<std::pair<const Variable*, std::shared_ptr<Variable>>> variables_;
};

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_MONITORING_DEVICE_COMPARISON_H_
