// Runs single nodes while a graph is being compiled.
#ifndef THAW_GRAPH_EVALUATE_H_
#define THAW_GRAPH_EVALUATE_H_

#include <vector>

#include "core/registry.h"

namespace thaw::impl {

struct Evaluator {
  StatusOr<std::vector<Tensor>> Evaluate(const OpCall& call, std::vector<Tensor> inputs) const;

  const Registry& registry;
  Device& host;
  SessionState& state;
};

// Old ops declare their handles as strings. Refuses one that reaches an input that wants text.
Status CheckStringsAreNotHandles(const OpCall& call, absl::FunctionRef<DType(int)> dtype_of_input);

// The choice that a `_Branch` node makes for the tensor that it tests.
class BranchTest {
 public:
  BranchTest() = default;
  explicit BranchTest(const Attrs& attrs);

  StatusOr<int> Choose(const Tensor& tested) const;

 private:
  enum class Kind { kBool, kTruth, kIndex, kNotNegative };

  Kind kind_ = Kind::kBool;
  int choices_ = 2;
};

}  // namespace thaw::impl

#endif  // THAW_GRAPH_EVALUATE_H_
