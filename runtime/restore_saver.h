// Reads off a saver's restore op which key of a checkpoint goes to which variable.
#ifndef THAW_RUNTIME_RESTORE_SAVER_H_
#define THAW_RUNTIME_RESTORE_SAVER_H_

#include <map>
#include <string>
#include <vector>

#include "core/registry.h"
#include "graph/model.h"

namespace thaw::impl {

struct SaverLayout {
  struct Binding {
    const NodeDef* variable = nullptr;
    std::string key;
    std::string slice;  // Empty for the whole tensor; see ParseSliceSpec.
  };

  bool empty() const { return bindings.empty() && !does_more; }

  std::vector<Binding> bindings;
  std::map<std::string, DType> keys;  // All that it reads, bound or not.
  // The op also fills a table, or computes a variable's value, so it has to be run.
  bool does_more = false;
};

// Empty for a model with no saver, and for one whose saver went when it was frozen.
SaverLayout ReadSaverLayout(const Model& model, const Registry& registry);

// The constants that the saver writes beside the variables, by key: TensorFlow 2's object graph.
std::map<std::string, Tensor> SavedConstants(const Model& model, const Registry& registry);

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_RESTORE_SAVER_H_
