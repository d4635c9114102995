#include "core/shape.h"

#include <algorithm>
#include <limits>

namespace thaw::impl {

namespace {

constexpr int kMostAxes = 1 << 24;  // So that sums and doubles of ranks fit an int.

}  // namespace

Shape::Shape(std::span<const int64_t> dims) {
  Reserve(static_cast<int>(std::min<size_t>(dims.size(), kMostAxes + 1)));
  for (int64_t size : dims) begin()[rank_++] = size;
}

Shape Shape::Filled(int rank, int64_t value) {
  Shape shape;
  shape.Reserve(rank);
  while (shape.rank_ < rank) shape.begin()[shape.rank_++] = value;
  return shape;
}

void Shape::Reserve(int capacity) {
  if (capacity <= capacity_) return;
  if (capacity > kMostAxes)
    throw StatusError(InvalidArgument("a shape cannot have more than ", kMostAxes, " axes"));
  capacity = std::clamp(2 * capacity_, capacity, kMostAxes);
  auto* grown = new int64_t[capacity];
  std::copy(begin(), end(), grown);
  if (on_heap()) FreeHeap();
  storage_.heap = grown;
  capacity_ = capacity;
}

void Shape::CopyHeap(const Shape& other) {
  storage_.heap = new int64_t[other.capacity_];
  capacity_ = other.capacity_;
  std::copy(other.begin(), other.end(), storage_.heap);
}

void Shape::FreeHeap() { delete[] std::exchange(storage_.heap, nullptr); }

void Shape::push_back(int64_t size) {
  Reserve(rank_ + 1);
  begin()[rank_++] = size;
}

void Shape::Append(const Shape& other) {
  for (int axis = 0, count = other.rank(); axis < count; ++axis) push_back(other[axis]);
}

void Shape::Insert(int axis, int64_t size) {
  push_back(size);
  std::rotate(begin() + axis, end() - 1, end());
}

void Shape::Erase(int axis) {
  std::copy(begin() + axis + 1, end(), begin() + axis);
  --rank_;
}

int64_t Shape::Product(int first, int last) const {
  const int64_t* dims = begin();
  int64_t product = 1;
  for (int axis = first; axis < last; ++axis) {
    if (__builtin_mul_overflow(product, dims[axis], &product)) [[unlikely]] {
      product = std::numeric_limits<int64_t>::max();
    }
  }
  return product;
}

Shape Shape::Strides() const {
  Shape strides = *this;
  uint64_t stride = 1;  // Unsigned, as the other sizes of an empty tensor may be anything.
  for (int axis = rank_ - 1; axis >= 0; --axis) {
    strides[axis] = static_cast<int64_t>(stride);
    stride *= (*this)[axis];
  }
  return strides;
}

bool Shape::operator==(const Shape& other) const {
  if (rank_ != other.rank_) return false;
  for (int axis = 0; axis < rank_; ++axis) {
    if ((*this)[axis] != other[axis]) return false;
  }
  return true;
}

StatusOr<int> NormalizeAxis(int64_t axis, int rank) {
  THAW_REQUIRE(axis >= -rank && axis < rank, "axis ", axis, " is outside [", -rank, ", ", rank,
               ")");
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

StatusOr<Shape> BroadcastShapes(const Shape& a, const Shape& b) {
  const bool a_is_longer = a.rank() >= b.rank();
  Shape result = a_is_longer ? a : b;
  const Shape& shorter = a_is_longer ? b : a;
  int axis = result.rank() - shorter.rank();
  for (int64_t size : shorter) {
    int64_t& merged = result[axis++];
    THAW_REQUIRE(size == merged || size == 1 || merged == 1, "shapes ", a, " and ", b,
                 " cannot be broadcast together");
    if (merged == 1) merged = size;
  }
  return result;
}

PartialShape PartialShape::OfRank(int rank) {
  return rank < 0 ? PartialShape() : PartialShape(Shape::Filled(rank, kUnknown));
}

int64_t PartialShape::dim(int axis) const {
  if (axis < 0) axis += dims_.rank();
  return axis >= 0 && axis < dims_.rank() ? dims_[axis] : kUnknown;
}

bool PartialShape::is_complete() const {
  return has_rank_ && std::all_of(dims_.begin(), dims_.end(), [](int64_t d) { return d >= 0; });
}

bool PartialShape::IsCompatibleWith(const PartialShape& other) const {
  if (!has_rank_ || !other.has_rank_) return true;
  return std::equal(dims_.begin(), dims_.end(), other.dims_.begin(), other.dims_.end(),
                    [](int64_t a, int64_t b) { return a < 0 || b < 0 || a == b; });
}

std::string ToString(const PartialShape& shape) {
  if (!shape.has_rank()) return "<unknown>";
  std::vector<std::string> sizes;
  for (int64_t size : shape.dims()) sizes.push_back(size == kUnknown ? "?" : Cat(size));
  return Cat(sizes);
}

StatusOr<PartialShape> MergeShapes(const PartialShape& a, const PartialShape& b) {
  THAW_REQUIRE(a.IsCompatibleWith(b), "shapes ", a, " and ", b, " do not match");
  if (!a.has_rank()) return b;
  Shape dims = a.dims();
  for (int axis = 0; axis < dims.rank(); ++axis) dims[axis] = std::max(dims[axis], b.dim(axis));
  return PartialShape(dims);
}

PartialShape CommonShape(const PartialShape& a, const PartialShape& b) {
  if (!a.has_rank() || a.rank() != b.rank()) return {};
  Shape dims = a.dims();
  for (int axis = 0; axis < dims.rank(); ++axis) {
    if (dims[axis] != b.dim(axis)) dims[axis] = kUnknown;
  }
  return dims;
}

PartialShape ConcatShapes(const PartialShape& a, const PartialShape& b) {
  if (!a.has_rank() || !b.has_rank()) return {};
  Shape dims = a.dims();
  dims.Append(b.dims());
  return dims;
}

StatusOr<PartialShape> BroadcastPartialShapes(const PartialShape& a, const PartialShape& b) {
  if (!a.has_rank() || !b.has_rank()) return PartialShape();
  Shape dims = Shape::Filled(std::max(a.rank(), b.rank()), 1);
  for (int back = 1; back <= dims.rank(); ++back) {
    const int64_t x = back <= a.rank() ? a.dim(-back) : 1;
    const int64_t y = back <= b.rank() ? b.dim(-back) : 1;
    THAW_REQUIRE(x < 0 || y < 0 || x == y || x == 1 || y == 1, "shapes ", a, " and ", b,
                 " cannot be broadcast together");
    dims[dims.rank() - back] = x == 1 || (x < 0 && y != 1) ? y : x;
  }
  return PartialShape(dims);
}

}  // namespace thaw::impl
