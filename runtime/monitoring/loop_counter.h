#ifndef THAW_RUNTIME_MONITORING_LOOP_COUNTER_H_
#define THAW_RUNTIME_MONITORING_LOOP_COUNTER_H_

#include <cstdint>
#include <string>
#include <vector>

#include "runtime/plan.h"

namespace thaw::impl {

struct Iteration {
  std::string loop;
  int64_t index = 0;  // From 0.
};

// "iteration 2 of loop 'a', iteration 0 of loop 'a/b' (counting from 0)"
std::string IterationsText(const std::vector<Iteration>& iterations);

// Follows the loops of one run, for an observer.
class LoopCounter {
 public:
  LoopCounter() = default;
  explicit LoopCounter(const Plan& plan);

  void EndIteration(const Instruction& end, bool repeats);
  // Outermost first.
  std::vector<Iteration> Around(const Instruction& instruction) const;

 private:
  struct Span {
    const Instruction* first;
    const Instruction* end;
    Iteration current;
  };

  std::vector<Span> loops_;  // In the order of their ends.
};

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_MONITORING_LOOP_COUNTER_H_
