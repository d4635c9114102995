// The attributes and inputs on which `thaw plugin check` tries an op.
#ifndef THAW_TOOLS_PLUGIN_TRIAL_H_
#define THAW_TOOLS_PLUGIN_TRIAL_H_

#include <map>
#include <random>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/registry.h"

namespace thaw::impl {

struct OpTrial {
  OpCall call;
  std::vector<Tensor> inputs;
};

// "Scale with T=float32, factor=2 on float32[5,7]"
std::string ToString(const OpTrial& trial);

// The text of a value, by the name of an attribute or an input. One tensor of a list is "name:1".
using TrialSettings = std::map<std::string, std::string>;

// Reads "x = random(2, 3); axis = 1".
StatusOr<TrialSettings> ParseTrialSettings(std::string_view text);

// Floats are of either sign unless `is_positive`, and keep away from zero, where kinks are common.
Tensor RandomTensor(DType dtype, Shape shape, std::minstd_rand& random, bool is_positive = false);

// "random(2, 3)", or what ReadFeedValue reads.
StatusOr<Tensor> ReadTrialValue(std::string_view text, DType dtype, std::minstd_rand& random);

// Values for the type attributes, such that each dtype of each of `kernels` occurs.
std::vector<Attrs> TypeChoices(const OpSchema& op, const std::vector<const KernelDef*>& kernels,
                               const TrialSettings& settings);

// Makes up what `settings` leave open, and tries shapes until `run` accepts them.
StatusOr<OpTrial> MakeTrial(const OpSchema& op, Attrs types, const TrialSettings& settings,
                            absl::FunctionRef<StatusOr<std::vector<Tensor>>(const OpTrial&)> run);

}  // namespace thaw::impl

#endif  // THAW_TOOLS_PLUGIN_TRIAL_H_
