// What containers ask of a device that holds their items, so that their kernels serve every device.
#ifndef THAW_KERNELS_CONTAINERS_ITEM_MATH_H_
#define THAW_KERNELS_CONTAINERS_ITEM_MATH_H_

#include <span>

#include "core/device.h"
#include "core/tensor.h"

namespace thaw::impl {

// A second base of every device with memory of its own. All the tensors are in that memory.
class ItemMath {
 public:
  static ItemMath& Of(Device& device) { return dynamic_cast<ItemMath&>(device); }

  // Numbers of one dtype and shape. `sum` may be either term.
  virtual void AddItems(const Tensor& a, const Tensor& b, Tensor& sum) = 0;
  // Fills `whole` with the elements of one item after another.
  virtual void JoinItems(std::span<const Tensor> items, Tensor& whole) = 0;

 protected:
  ~ItemMath() = default;
};

}  // namespace thaw::impl

#endif  // THAW_KERNELS_CONTAINERS_ITEM_MATH_H_
