#ifndef THAW_RUNTIME_LIVENESS_H_
#define THAW_RUNTIME_LIVENESS_H_

#include <cstdint>
#include <map>
#include <vector>

#include "graph/graph.h"
#include "runtime/plan.h"

namespace thaw::impl {

// Finds the last reader of each slot, which may then take the tensor or overwrite it,
// and after which the slot is emptied.
class Liveness {
 public:
  // Record uses in the order of the instructions. One that only releases has no `operand`.
  static constexpr int kNoOperand = -1;
  void AddUse(int32_t slot, int instruction, int operand, const Guard& guard);

  // Sets `is_last_use` and `releases`.
  void Apply(std::vector<Instruction>& instructions) const;

 private:
  struct Use {
    int instruction;
    int operand;
    const Guard* guard;
  };

  std::map<int32_t, std::vector<Use>> uses_;
};

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_LIVENESS_H_
