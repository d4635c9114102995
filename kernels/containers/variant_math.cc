#include "kernels/containers/variant_math.h"

#include "core/dispatch.h"
#include "kernels/containers/item_math.h"
#include "kernels/containers/variant.h"

namespace thaw::impl {
namespace {

template <typename T>
void AddNumbers(T* __restrict sum, const T* __restrict addend, int64_t count) {
  using Wide = std::conditional_t<kHalves.contains(kDTypeOf<T>), float, T>;
  for (int64_t i = 0; i < count; ++i) {
    sum[i] = static_cast<T>(static_cast<Wide>(sum[i]) + static_cast<Wide>(addend[i]));
  }
}

void AddOnDevice(Device& device, Tensor& sum, const Tensor& addend) {
  if (sum.device() != &device) sum = sum.On(&device);
  Tensor result = sum.is_exclusive() ? sum : Tensor(sum.dtype(), sum.shape(), device.allocator());
  ItemMath::Of(device).AddItems(sum, addend.On(&device), result);
  sum = std::move(result);
}

StatusOr<const VariantValue*> AsVariantValue(const Object& object) {
  const auto* value = dynamic_cast<const VariantValue*>(&object);
  if (value == nullptr) return Unimplemented("cannot do arithmetic on ", object.Describe());
  return value;
}

StatusOr<ObjectPtr> ZerosLikeObject(const ObjectPtr& object) {
  if (object == nullptr) return object;
  THAW_ASSIGN_OR_RETURN(const VariantValue* value, AsVariantValue(*object));
  std::shared_ptr<VariantValue> zeros = value->Copy();
  Tensor last;  // Items tend to be alike, and then share their zeros.
  for (Tensor& item : zeros->items) {
    if (!item.has_value()) continue;
    if (item.dtype() == DType::kVariant || item.dtype() != last.dtype() ||
        item.shape() != last.shape()) {
      THAW_ASSIGN_OR_RETURN(last, NestedZerosLike(item));
    }
    item = last;
  }
  return ObjectPtr(std::move(zeros));
}

Status AddObject(ObjectPtr& sum, const ObjectPtr& addend) {
  if (addend == nullptr) return OkStatus();
  if (sum == nullptr) {
    sum = addend;
    return OkStatus();
  }
  THAW_ASSIGN_OR_RETURN(const VariantValue* left, AsVariantValue(*sum));
  THAW_ASSIGN_OR_RETURN(const VariantValue* right, AsVariantValue(*addend));
  THAW_REQUIRE(typeid(*left) == typeid(*right) && left->items.size() == right->items.size(),
               "cannot add ", left->Describe(), " and ", right->Describe());
  if (sum.use_count() != 1) sum = left->Copy();
  auto& result = static_cast<VariantValue&>(*sum);
  THAW_RETURN_IF_ERROR(result.MergeType(*right));
  result.depth = std::max(result.depth, right->depth);
  for (size_t i = 0; i < result.items.size(); ++i) {
    if (!right->items[i].has_value()) continue;
    if (result.items[i].has_value()) {
      THAW_RETURN_IF_ERROR(NestedAdd(result.items[i], right->items[i]));
    } else {
      result.items[i] = right->items[i];
    }
  }
  return OkStatus();
}

}  // namespace

StatusOr<Tensor> NestedZerosLike(const Tensor& tensor) {
  Device* device = tensor.device();
  Tensor zeros = Tensor::Zeros(tensor.dtype(), tensor.shape(),
                               device != nullptr ? device->allocator() : HostAllocator());
  if (tensor.dtype() != DType::kVariant) return zeros;
  for (int64_t i = 0; i < tensor.size(); ++i) {
    THAW_ASSIGN_OR_RETURN(zeros.data<ObjectPtr>()[i], ZerosLikeObject(tensor.data<ObjectPtr>()[i]));
  }
  return zeros;
}

Status NestedAdd(Tensor& sum, const Tensor& addend) {
  THAW_REQUIRE(sum.dtype() == addend.dtype() && sum.shape() == addend.shape() &&
                   (kNumbers | kQuantized | DType::kVariant).contains(sum.dtype()),
               "cannot add ", sum, " and ", addend);
  if (Device* device = addend.device() != nullptr ? addend.device() : sum.device()) {
    AddOnDevice(*device, sum, addend);
    return OkStatus();
  }
  if (!sum.is_exclusive()) sum = sum.Clone();
  if (sum.dtype() != DType::kVariant) {
    return Dispatch<kNumbers>(sum.dtype(), [&]<typename T>() {
      AddNumbers(sum.data<T>(), addend.data<T>(), sum.size());
    });
  }
  for (int64_t i = 0; i < sum.size(); ++i) {
    THAW_RETURN_IF_ERROR(AddObject(sum.data<ObjectPtr>()[i], addend.data<ObjectPtr>()[i]));
  }
  return OkStatus();
}

}  // namespace thaw::impl
