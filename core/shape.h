// Shapes of tensors, and what is known of them before a graph runs.
#ifndef THAW_CORE_SHAPE_H_
#define THAW_CORE_SHAPE_H_

#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <utility>

#include "core/status.h"

namespace thaw::impl {

// A list of sizes; also handy for axes and strides. Real ranks fit inline, and
// are copied without a loop, because the executor moves millions of these.
class Shape {
 public:
  using value_type = int64_t;

  Shape() = default;
  Shape(std::initializer_list<int64_t> dims) : Shape(std::span(dims.begin(), dims.size())) {}
  explicit Shape(std::span<const int64_t> dims);
  static Shape Filled(int rank, int64_t value);

  Shape(const Shape& other) : storage_(other.storage_), rank_(other.rank_) {
    if (other.on_heap()) [[unlikely]]
      CopyHeap(other);
  }
  Shape(Shape&& other) noexcept
      : storage_(other.storage_),
        rank_(std::exchange(other.rank_, 0)),
        capacity_(std::exchange(other.capacity_, kInlineRank)) {}
  Shape& operator=(const Shape& other) { return *this = Shape(other); }
  Shape& operator=(Shape&& other) noexcept {
    if (this == &other) return *this;
    if (on_heap()) [[unlikely]]
      FreeHeap();
    storage_ = other.storage_;
    rank_ = std::exchange(other.rank_, 0);
    capacity_ = std::exchange(other.capacity_, kInlineRank);
    return *this;
  }
  ~Shape() {
    if (on_heap()) [[unlikely]]
      FreeHeap();
  }

  int rank() const { return rank_; }
  int64_t* begin() { return on_heap() ? storage_.heap : storage_.local; }
  const int64_t* begin() const { return on_heap() ? storage_.heap : storage_.local; }
  int64_t* end() { return begin() + rank_; }
  const int64_t* end() const { return begin() + rank_; }
  int64_t& operator[](int axis) { return begin()[axis]; }
  int64_t operator[](int axis) const { return begin()[axis]; }
  int64_t& back() { return begin()[rank_ - 1]; }
  int64_t back() const { return begin()[rank_ - 1]; }

  void clear() { rank_ = 0; }
  void push_back(int64_t size);
  void Append(const Shape& other);
  void Insert(int axis, int64_t size);
  void Erase(int axis);
  Shape Slice(int first, int last) const {
    return Shape(std::span(begin() + first, begin() + last));
  }
  Shape Slice(int first) const { return Slice(first, rank_); }

  // The product of the sizes on axes [first, last). Saturates at the largest int64.
  int64_t Product(int first, int last) const;
  int64_t num_elements() const { return Product(0, rank_); }
  // Row-major, in elements.
  Shape Strides() const;

  bool operator==(const Shape& other) const;

 private:
  static constexpr int kInlineRank = 5;

  bool on_heap() const { return capacity_ > kInlineRank; }
  void Reserve(int capacity);
  void CopyHeap(const Shape& other);
  void FreeHeap();

  union {
    int64_t local[kInlineRank];
    int64_t* heap;
  } storage_ = {};
  int32_t rank_ = 0;
  int32_t capacity_ = kInlineRank;
};

// Maps an axis in [-rank, rank) to [0, rank).
StatusOr<int> NormalizeAxis(int64_t axis, int rank);

// NumPy's broadcasting rule.
StatusOr<Shape> BroadcastShapes(const Shape& a, const Shape& b);

inline constexpr int64_t kUnknown = -1;

// A shape whose rank, or some of whose sizes, may be kUnknown.
class PartialShape {
 public:
  PartialShape() = default;  // Nothing is known.
  PartialShape(Shape dims)   // NOLINT(google-explicit-constructor)
      : dims_(std::move(dims)), has_rank_(true) {}
  PartialShape(std::initializer_list<int64_t> dims) : PartialShape(Shape(dims)) {}
  static PartialShape Scalar() { return Shape(); }
  static PartialShape OfRank(int rank);  // Any negative rank means unknown.

  bool has_rank() const { return has_rank_; }
  int rank() const { return has_rank_ ? dims_.rank() : -1; }
  // Empty where the rank is unknown.
  const Shape& dims() const { return dims_; }
  // Negative axes count from the end. kUnknown where there is no such axis.
  int64_t dim(int axis) const;

  bool is_complete() const;
  bool IsCompatibleWith(const PartialShape& other) const;
  bool operator==(const PartialShape& other) const = default;

 private:
  Shape dims_;
  bool has_rank_ = false;
};

std::string ToString(const PartialShape& shape);  // "[?,3]" or "<unknown>"

// All that two descriptions of one shape say together.
StatusOr<PartialShape> MergeShapes(const PartialShape& a, const PartialShape& b);
// What is true of a tensor that has either shape.
PartialShape CommonShape(const PartialShape& a, const PartialShape& b);
PartialShape ConcatShapes(const PartialShape& a, const PartialShape& b);
StatusOr<PartialShape> BroadcastPartialShapes(const PartialShape& a, const PartialShape& b);

}  // namespace thaw::impl

#endif  // THAW_CORE_SHAPE_H_
