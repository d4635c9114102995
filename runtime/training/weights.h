// Which of a model's tensors are trained.
#ifndef THAW_RUNTIME_TRAINING_WEIGHTS_H_
#define THAW_RUNTIME_TRAINING_WEIGHTS_H_

#include <map>
#include <string>
#include <vector>

#include "graph/model.h"
#include "graph/request.h"

namespace thaw::impl {

// A variable node.
struct Weight {
  std::string node;
  DType dtype = DType::kInvalid;
  bool is_resource = false;
};

struct ChosenWeights {
  std::vector<Weight> weights;
  std::map<std::string, Tensor> unfrozen;  // The values of those that were constants, by node.
};

// The trainable float variables that `loss` needs, and with `unfreeze` also the constants that
// look like weights, which become variables of `model`. Where there are `patterns`, only those
// whose names match one.
StatusOr<ChosenWeights> ChooseWeights(Model& model, const Request& loss,
                                      const std::vector<std::string>& patterns, bool unfreeze);

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_TRAINING_WEIGHTS_H_
