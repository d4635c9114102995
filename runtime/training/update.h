// From gradients to changed weights: the nodes that clip, and those of the optimisers.
#ifndef THAW_RUNTIME_TRAINING_UPDATE_H_
#define THAW_RUNTIME_TRAINING_UPDATE_H_

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "graph/autodiff/gradients.h"
#include "runtime/training/node_writer.h"
#include "runtime/training/weights.h"

namespace thaw::impl {

struct WeightGradient {
  Weight weight;
  GradientTensors gradient;
};

// Makes the rows of each sparse gradient distinct again, for when other ranks' rows have joined it.
void SumRepeatedRows(NodeWriter& writer, std::vector<WeightGradient>& gradients);

// Scales all the gradients alike, so that together they have a norm of at most `limit`.
void ClipByGlobalNorm(NodeWriter& writer, double limit, std::vector<WeightGradient>& gradients);

struct UpdateRule {
  std::string_view name;
  std::string_view op;  // Without "Apply" and what comes before it.
  double default_rate = 0;
  std::array<std::string_view, 2> slots;
  bool nesterov = false;
};

// The empty name gives the default.
StatusOr<const UpdateRule*> FindUpdateRule(std::string_view name);

// A variable in which an optimiser remembers earlier gradients. It starts as zeros.
struct OptimizerSlot {
  std::string node;
  std::string weight;
};

struct UpdateNodes {
  std::vector<std::string> targets;
  std::vector<OptimizerSlot> slots;
};

// No weight changes before the node `gate` has run. `step` is an int64 that counts from 1.
StatusOr<UpdateNodes> AddUpdate(NodeWriter& writer, const UpdateRule& rule, double learning_rate,
                                const std::vector<WeightGradient>& gradients,
                                const std::string& step, const std::string& gate);

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_TRAINING_UPDATE_H_
