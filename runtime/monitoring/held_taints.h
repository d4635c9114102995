#ifndef THAW_RUNTIME_MONITORING_HELD_TAINTS_H_
#define THAW_RUNTIME_MONITORING_HELD_TAINTS_H_

#include <map>
#include <memory>
#include <span>
#include <unordered_map>

#include "runtime/monitoring/taint.h"

namespace thaw::impl {

// Follows flawed tensors through lists, TensorArrays, tapes and a plugin's like objects, knowing
// nothing of them: what a node was given along with a handle may come out of that handle again.
class HeldTaints {
 public:
  // Notes what a node, which took the handles `taken` and gave `outputs`, may have put away.
  void Store(std::span<const std::weak_ptr<Object>> taken, std::span<const TaintedValue> inputs,
             std::span<const Tensor> outputs);
  // The taint of the item that `value` equals, or null.
  TaintPtr FindItem(const std::weak_ptr<Object>& holder, const Tensor& value) const;
  // The likeliest sources among all its items, or null.
  TaintPtr Summary(const std::weak_ptr<Object>& holder) const;

 private:
  struct Items {
    void Add(size_t hash, const TaintPtr& taint);

    std::unordered_map<size_t, TaintPtr> by_hash;  // Of their bytes.
    std::vector<Source> likeliest;                 // One for each kind of flaw.
  };

  std::shared_ptr<Items> Find(const std::weak_ptr<Object>& holder) const;

  // Weak, so that a list can still be changed in place. The versions of a list share their items.
  std::map<std::weak_ptr<Object>, std::shared_ptr<Items>, std::owner_less<>> items_;
};

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_MONITORING_HELD_TAINTS_H_
