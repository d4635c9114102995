// What `thaw plugin check` finds out from one trial.
#ifndef THAW_TOOLS_PLUGIN_CHECKS_H_
#define THAW_TOOLS_PLUGIN_CHECKS_H_

#include <set>
#include <string>
#include <vector>

#include "tools/plugin_trial.h"

namespace thaw::impl {

// Where to check.
struct CheckBench {
  std::string gpus;      // As a session takes it; "none" for no GPU.
  std::string gpu_name;  // "the simulated GPU"
  std::shared_ptr<const Registry> registry;
  std::shared_ptr<const Registry> cuda_registry;
};

struct CheckResult {
  enum class Verdict { kPassed, kNote, kFailed };

  Verdict verdict;
  std::string text;
};

struct TrialReport {
  std::vector<CheckResult> results;
  std::set<std::string> gradient_ops;  // These were checked on the way.
};

// On the CPU, or else on the GPU.
StatusOr<std::vector<Tensor>> RunTrial(const CheckBench& bench, const OpTrial& trial);

TrialReport CheckTrial(const CheckBench& bench, const OpTrial& trial, bool checks_gradient);

}  // namespace thaw::impl

#endif  // THAW_TOOLS_PLUGIN_CHECKS_H_
