#include "kernels/containers/tensor_array.h"

#include "kernels/containers/items.h"
#include "kernels/containers/variant_math.h"

namespace thaw::impl {

Status TensorArray::GrowTo(int64_t size) {
  THAW_RETURN_IF_ERROR(CheckItemCount(size));
  places_.resize(size);
  return OkStatus();
}

Status TensorArray::Write(int64_t index, Tensor value) {
  if (options_.grows && index >= size()) THAW_RETURN_IF_ERROR(GrowTo(index + 1));
  THAW_REQUIRE(index >= 0 && index < size(), "cannot write item ", index,
               " of a TensorArray of size ", size());
  THAW_REQUIRE(value.dtype() == dtype() && Admits(item_shape(), value.shape()), "cannot write ",
               value, " to a TensorArray of ", dtype(), item_shape());
  Place& place = places_[index];
  THAW_REQUIRE(!place.was_read, "cannot write item ", index, ", which has already been read");
  if (place.has_shape) {
    THAW_REQUIRE(is_gradient_, "item ", index, " has already been written");
    THAW_REQUIRE(value.shape() == place.shape, "cannot add ", value, " to item ", index,
                 ", whose shape is ", place.shape);
  } else {
    place.shape = value.shape();
    place.has_shape = true;
    if (options_.has_identical_shapes) options_.item_shape = value.shape();
  }
  if (!place.value.has_value()) {
    place.value = std::move(value);
    return OkStatus();
  }
  has_sums_ = true;
  return NestedAdd(place.value, value);
}

StatusOr<Tensor> TensorArray::Read(int64_t index, Allocator& for_zeros) {
  if (is_gradient_ && index >= size()) THAW_RETURN_IF_ERROR(GrowTo(index + 1));
  THAW_REQUIRE(index >= 0 && index < size(), "cannot read item ", index,
               " of a TensorArray of size ", size());
  Place& place = places_[index];
  THAW_REQUIRE(!place.was_read || !options_.clears_after_read, "cannot read item ", index,
               " twice: the TensorArray was made with clear_after_read");
  if (!place.has_shape) {
    THAW_REQUIRE(item_shape().is_complete(), "item ", index,
                 " has not been written, and cannot read as zeros of shape ", item_shape());
    place.shape = item_shape().dims();
    place.has_shape = true;
  }
  if (!place.value.has_value()) place.value = Tensor::Zeros(dtype(), place.shape, for_zeros);
  place.was_read = true;
  if (options_.clears_after_read) return std::move(place.value);
  return place.value;
}

Status TensorArray::WriteAll(std::vector<Tensor> items) {
  const int64_t count = std::ssize(items);
  THAW_REQUIRE(count == size() || (options_.grows && count > size()), "cannot write ",
               Count(count, "item"), " to a TensorArray of size ", size());
  if (!is_gradient_) cut_size_ = count;
  for (int64_t i = 0; i < count; ++i) THAW_RETURN_IF_ERROR(Write(i, std::move(items[i])));
  return OkStatus();
}

StatusOr<std::vector<Tensor>> TensorArray::ReadAll(Allocator& for_zeros) {
  std::vector<Tensor> items(is_gradient_ && cut_size_ != kUnknown ? cut_size_ : size());
  for (int64_t i = 0; i < std::ssize(items); ++i) {
    THAW_ASSIGN_OR_RETURN(items[i], Read(i, for_zeros));
  }
  return items;
}

Status TensorArray::RefineItemShape(const PartialShape& shape) {
  THAW_ASSIGN_OR_RETURN(options_.item_shape, MergeShapes(item_shape(), shape));
  return OkStatus();
}

StatusOr<Tensor> TensorArray::Gradient(const std::string& name, const Shape& leading_dims) {
  THAW_REQUIRE(!has_sums_, "a TensorArray with several writes to one item has no gradient");
  options_.grows = false;
  Tensor& handle = gradients_[name];
  if (handle.has_value()) return handle;

  auto gradient =
      std::make_shared<TensorArray>(Options{.dtype = dtype(),
                                            .item_shape = ConcatShapes(leading_dims, item_shape()),
                                            .has_identical_shapes = options_.has_identical_shapes},
                                    size());
  gradient->is_gradient_ = true;
  gradient->cut_size_ = cut_size_;
  for (int64_t i = 0; i < size(); ++i) {
    if (!places_[i].has_shape) continue;
    Place& place = gradient->places_[i];
    place.shape = leading_dims;
    place.shape.Append(places_[i].shape);
    place.has_shape = true;
  }
  return handle = Tensor::Handle(DType::kResource, std::move(gradient));
}

void TensorArray::Close() {
  places_.clear();
  is_closed_ = true;
}

}  // namespace thaw::impl
