#include "kernels/containers/items.h"

#include <algorithm>

#include "kernels/containers/item_math.h"

namespace thaw::impl {
namespace {

Status CheckHasRows(const Tensor& tensor) {
  THAW_REQUIRE(tensor.rank() >= 1, "cannot cut a scalar into items");
  return OkStatus();
}

}  // namespace

Status CheckItemCount(int64_t count) {
  constexpr int64_t kMostItems = 1 << 24;
  THAW_REQUIRE(count >= 0, "a container cannot have ", count, " items");
  if (count <= kMostItems) return OkStatus();
  return ResourceExhausted("a container of ", count, " items is over the limit of ", kMostItems);
}

StatusOr<int64_t> PlacesForRows(const Tensor& tensor, const Tensor& indices) {
  THAW_RETURN_IF_ERROR(CheckHasRows(tensor));
  THAW_REQUIRE(indices.rank() == 1 && indices.size() == tensor.dim(0), "a tensor of shape ",
               tensor.shape(), " needs a vector of ", tensor.dim(0), " indices, but got shape ",
               indices.shape());
  int64_t places = 0;
  for (int64_t index : indices.values<int32_t>()) {
    THAW_REQUIRE(index >= 0, "index ", index, " is negative");
    places = std::max(places, index + 1);
  }
  return places;
}

StatusOr<std::vector<Tensor>> UnstackRows(const Tensor& tensor) {
  THAW_RETURN_IF_ERROR(CheckHasRows(tensor));
  THAW_RETURN_IF_ERROR(CheckItemCount(tensor.dim(0)));
  std::vector<Tensor> rows;
  rows.reserve(tensor.dim(0));
  for (int64_t row = 0; row < tensor.dim(0); ++row) rows.push_back(tensor.Row(row));
  return rows;
}

StatusOr<std::vector<Tensor>> SplitRows(const Tensor& tensor, const Tensor& lengths) {
  THAW_RETURN_IF_ERROR(CheckHasRows(tensor));
  THAW_REQUIRE(lengths.rank() == 1, "lengths must be a vector, but has shape ", lengths.shape());
  const int64_t row_size = tensor.shape().Product(1, tensor.rank());
  std::vector<Tensor> items;
  items.reserve(lengths.size());
  Shape shape = tensor.shape();
  int64_t row = 0;
  for (int64_t length : lengths.values<int64_t>()) {
    THAW_REQUIRE(length >= 0 && length <= tensor.dim(0) - row, "cannot take ", length,
                 " rows from row ", row, " of a tensor of shape ", tensor.shape());
    shape[0] = length;
    items.push_back(tensor.View(row * row_size, shape));
    row += length;
  }
  THAW_REQUIRE(row == tensor.dim(0), "lengths add up to ", row, ", but the tensor has shape ",
               tensor.shape());
  return items;
}

void JoinItems(std::span<const Tensor> items, Tensor& whole) {
  if (Device* device = whole.device()) {
    std::vector<Tensor> there;
    there.reserve(items.size());
    for (const Tensor& item : items) there.push_back(item.On(device));
    return ItemMath::Of(*device).JoinItems(there, whole);
  }
  int64_t offset = 0;
  for (const Tensor& item : items) {
    CopyElements(item, 0, whole, offset, item.size());
    offset += item.size();
  }
}

Status StackItems(KernelContext& context, std::span<const Tensor> items, const Shape& item_shape) {
  bool any_on_device = false;
  for (size_t i = 0; i < items.size(); ++i) {
    any_on_device |= items[i].device() != nullptr;
    THAW_REQUIRE(!items[i].has_value() || items[i].shape() == item_shape, "item ", i, " has shape ",
                 items[i].shape(), ", so it cannot be stacked with items of shape ", item_shape);
  }
  Shape shape = item_shape;
  shape.Insert(0, std::ssize(items));
  Tensor& result = context.Allocate(0, std::move(shape));
  if (any_on_device || result.device() != nullptr) {
    Tensor zeros;
    std::vector<Tensor> filled(items.begin(), items.end());
    for (Tensor& item : filled) {
      if (item.has_value()) continue;
      if (!zeros.has_value()) {
        zeros = Tensor::Zeros(result.dtype(), item_shape, context.device().allocator());
      }
      item = zeros;
    }
    JoinItems(filled, result);
    return OkStatus();
  }
  const int64_t size = item_shape.num_elements();
  context.pool().ParallelFor(std::ssize(items), size / 4.0, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      if (items[i].has_value()) {
        CopyElements(items[i], 0, result, i * size, size);
      } else {
        ZeroElements(result, i * size, size);
      }
    }
  });
  return OkStatus();
}

Status ConcatItems(KernelContext& context, std::span<const Tensor> items, const Shape& row_shape) {
  auto* lengths = context.Allocate(1, {std::ssize(items)}).data<int64_t>();
  Shape shape = row_shape;
  shape.Insert(0, 0);
  for (size_t i = 0; i < items.size(); ++i) {
    THAW_REQUIRE(items[i].rank() >= 1 && items[i].shape().Slice(1) == row_shape, "item ", i,
                 " has shape ", items[i].shape(), ", so it cannot be joined to rows of shape ",
                 row_shape);
    lengths[i] = items[i].dim(0);
    THAW_REQUIRE(!__builtin_add_overflow(shape[0], lengths[i], &shape[0]), "too many rows");
  }
  JoinItems(items, context.Allocate(0, std::move(shape)));
  return OkStatus();
}

PartialShape RowShape(const PartialShape& shape) {
  return shape.rank() >= 1 ? PartialShape(shape.dims().Slice(1)) : PartialShape();
}

}  // namespace thaw::impl
