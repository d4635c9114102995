#ifndef THAW_RUNTIME_MONITORING_ORIGIN_TRACKER_H_
#define THAW_RUNTIME_MONITORING_ORIGIN_TRACKER_H_

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/variable.h"
#include "runtime/monitoring/held_taints.h"

namespace thaw::impl {

// Whether the op replaces the value of its variable, rather than updates it.
inline bool IsAssignment(const OpSchema& op) {
  return op.name == "Assign" || op.name == "AssignVariableOp";
}

// Knows, during one run of an unoptimised plan, the origin of each NaN and infinity in its slots.
class OriginTracker {
 public:
  // What the latest instruction did to a variable.
  struct Write {
    std::shared_ptr<Variable> variable;
    Tensor before;  // No value where it had none.
    TaintPtr taint;
  };

  // `flawed_constants` are ports of `plan.constant_names`.
  OriginTracker(const Plan& plan, std::span<Tensor> slots, const Evaluator& evaluator,
                std::span<const Plan::Port> flawed_constants);

  void Before(const Instruction& instruction);
  void After(const Instruction& instruction);
  void EndIteration(const Instruction& end, bool repeats);

  const TaintPtr& taint(int32_t slot) const { return taints_[slot]; }
  // Known from Before on, and their taints from After.
  const std::vector<Write>& writes() const { return writes_; }
  // Of a kernel that has begun and not ended.
  const std::vector<TaintedValue>& inputs() const { return inputs_; }
  // The first origin at each node so far.
  const std::vector<Origin>& origins() const { return origins_; }

 private:
  void BeforeKernel(const Instruction& instruction);
  void AfterKernel(const Instruction& instruction);
  TaintPtr TraceResult(const Instruction& instruction, int port, const Tensor& result,
                       const std::string& label);
  std::shared_ptr<Witness> NodeWitness(const Instruction& instruction, Origin origin,
                                       const Tensor& result, int64_t index);
  TaintPtr GivenTaint(Origin::Kind kind, const std::string& name, const Tensor& value);
  TaintPtr VariableTaint(const Variable& variable, const Tensor& value);
  std::shared_ptr<Witness> AddWitness(Origin origin);
  void NoteMasking(const Instruction& instruction);
  const std::string& NameOfSlot(int32_t slot);

  const Plan& plan_;
  std::span<Tensor> slots_;
  Evaluator evaluator_;
  LoopCounter loops_;
  std::vector<TaintPtr> taints_;         // By slot.
  std::vector<std::string> slot_names_;  // Filled on first use.
  std::map<const Variable*, TaintPtr> variable_taints_;
  HeldTaints held_;
  int64_t witnesses_ = 0;
  std::vector<Origin> origins_;
  std::map<std::string, size_t> origin_of_node_;

  // Of the current instruction.
  TaintPtr moved_;
  std::vector<TaintedValue> inputs_;
  std::vector<std::weak_ptr<Object>> handles_;  // By input.
  std::vector<Write> writes_;
};

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_MONITORING_ORIGIN_TRACKER_H_
