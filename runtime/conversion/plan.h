// Works out how a checkpoint becomes one that a graph restores, without reading any weights.
#ifndef THAW_RUNTIME_CONVERSION_PLAN_H_
#define THAW_RUNTIME_CONVERSION_PLAN_H_

#include <map>
#include <set>
#include <string>
#include <vector>

#include "runtime/conversion/inventory.h"
#include "runtime/conversion/packing.h"
#include "runtime/conversion/rules.h"

namespace thaw::impl {

struct CellRepacking {
  CellStorage from;
  CellStorage to;
  double forget_shift = 0;
};

// One line of the mapping that people see. Both lists have names.
struct MappingLine {
  std::vector<std::string> variables;
  std::vector<std::string> tensors;
  std::string how;
};

struct ConversionPlan {
  // One error with all the problems.
  Status Check() const;

  // The variables of `wanted` are the model's. Those of `stored` are null.
  Inventory wanted;
  Inventory stored;

  std::map<std::string, std::string> copies;  // For a wanted key, the stored one.
  std::vector<CellRepacking> repackings;
  // Wanted keys that keep the graph's own values, and the cells of cuDNN buffers that do.
  std::set<std::string> skipped;
  std::vector<CellRepacking> skipped_cells;

  std::vector<MappingLine> mapping;   // All but what is copied under the same name.
  std::vector<std::string> unused;    // Stored weights, so not the state of training.
  std::vector<std::string> notes;     // What was read from the graphs.
  std::vector<std::string> warnings;  // What was assumed, or is lost.
  std::vector<std::string> problems;  // What needs a rule, or cannot be done.
};

// Fails only for a rule that is at fault. The plan must not outlive `model`.
StatusOr<ConversionPlan> PlanConversion(const Model& model, const Registry& registry,
                                        const Checkpoint& checkpoint, const ConversionRules& rules);

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_CONVERSION_PLAN_H_
