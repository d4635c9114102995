#ifndef THAW_GRAPH_AUTODIFF_COTANGENTS_H_
#define THAW_GRAPH_AUTODIFF_COTANGENTS_H_

#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "graph/autodiff/mirror.h"

namespace thaw::impl {

// The gradient with respect to one tensor. kernels/autodiff defines the sparse forms.
struct Cotangent {
  enum class Form { kDense, kRows, kItems };

  Form form = Form::kDense;
  Value value;
  DType dtype = DType::kInvalid;  // Of the elements of rows; otherwise that of `value`.
};

// Collects what each consumer of a forward tensor contributes to its gradient, and sums it.
class Cotangents {
 public:
  explicit Cotangents(Mirror& mirror) : mirror_(mirror) {}

  // `term` exists in `region`, which may be in a branch or a loop that `of` is outside.
  void Add(const Value& of, Cotangent term, Region region);

  // In the tensor's backward region. Ask only when every consumer has contributed.
  std::optional<Cotangent> Total(const Value& of);
  // Never rows, and zeros where there is no total.
  Cotangent DenseTotal(const Value& of);

  // A list, or the flow of a TensorArray: its gradient is items.
  bool IsContainer(Value value);

 private:
  struct Contribution {
    Cotangent term;
    Region region;
  };
  using Key = std::pair<const Node*, int>;

  Cotangent Sum(const Value& of, const std::vector<Contribution>& parts);
  Value Accumulate(const Value& of, const std::vector<const Contribution*>& parts);
  Value ShapeForZeros(const Value& of, Cotangent::Form form);
  Cotangent Densify(const Value& of, const Cotangent& term);

  Mirror& mirror_;
  std::map<Key, std::map<Cotangent::Form, std::vector<Contribution>>> parts_;
  std::map<Key, Cotangent> totals_;
  std::map<Key, bool> is_flow_;  // Kept, as a value may have come through any number of loops.
};

}  // namespace thaw::impl

#endif  // THAW_GRAPH_AUTODIFF_COTANGENTS_H_
