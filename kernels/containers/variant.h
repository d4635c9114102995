// The values behind variant handles.
#ifndef THAW_KERNELS_CONTAINERS_VARIANT_H_
#define THAW_KERNELS_CONTAINERS_VARIANT_H_

#include <memory>
#include <string>
#include <vector>

#include "core/tensor.h"

namespace thaw::impl {

// A row of tensors that never changes once a second owner can see it.
struct VariantValue : Object {
  VariantValue() = default;
  VariantValue(const VariantValue&) = default;
  ~VariantValue() override;

  virtual std::shared_ptr<VariantValue> Copy() const = 0;
  // Takes on what `other`, of the same class, says about its items.
  virtual Status MergeType(const VariantValue& /*other*/) { return OkStatus(); }

  // Readies a tensor to become an item: a variable may keep this value beyond the run.
  Status Adopt(Tensor& item);

  std::vector<Tensor> items;  // A list's may have no value, which stands for zeros.
  int depth = 0;              // Of values inside values. Bounded, as adding them recurses.
};

}  // namespace thaw::impl

#endif  // THAW_KERNELS_CONTAINERS_VARIANT_H_
