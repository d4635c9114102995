// A copy of a model, with the nodes for one step of training.
#ifndef THAW_RUNTIME_TRAINING_STEP_GRAPH_H_
#define THAW_RUNTIME_TRAINING_STEP_GRAPH_H_

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/registry.h"
#include "graph/shared_model.h"
#include "runtime/training/options.h"
#include "runtime/training/update.h"

namespace thaw::impl {

struct StepGraph {
  // Its first version is what checkpoints fit. The step's nodes, slots too, are added to that, so
  // that restoring and initialising do not see them.
  std::shared_ptr<SharedModel> model;
  std::string loss;       // A tensor. Empty where only a train op is known.
  std::string step_feed;  // An int64 scalar: the number of this step, from 1.
  std::string target;
  std::vector<OptimizerSlot> slots;

  std::vector<std::string> trained;  // Variable nodes. Empty for a train op.
  std::vector<std::string> without_gradient;
  std::map<std::string, Tensor> unfrozen;  // See ChosenWeights.
};

// `feeds` are the tensors that the data gives.
StatusOr<StepGraph> BuildStepGraph(Model model, const Registry& registry,
                                   const TrainingOptions& options,
                                   const std::vector<std::string>& feeds);

// "node:port" for a node, a tensor, or else a key of the default signature.
std::string TensorNamed(const Model& model, const std::string& name);

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_TRAINING_STEP_GRAPH_H_
