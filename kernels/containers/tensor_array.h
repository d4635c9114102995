// The array of tensors that a TF1 loop reads and writes.
#ifndef THAW_KERNELS_CONTAINERS_TENSOR_ARRAY_H_
#define THAW_KERNELS_CONTAINERS_TENSOR_ARRAY_H_

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "core/tensor.h"

namespace thaw::impl {

// Belongs to one run, and so to one thread. Each item is written once, before it is read,
// except that writes to a gradient array add up. An item that was not written reads as zeros.
class TensorArray final : public Object {
 public:
  struct Options {
    DType dtype = DType::kInvalid;
    PartialShape item_shape;
    bool grows = false;
    bool clears_after_read = true;
    bool has_identical_shapes = false;
  };

  TensorArray(Options options, int64_t size) : options_(std::move(options)), places_(size) {}

  std::string Describe() const override { return Cat("a TensorArray of ", dtype()); }
  DType dtype() const { return options_.dtype; }
  const PartialShape& item_shape() const { return options_.item_shape; }
  int64_t size() const { return std::ssize(places_); }
  bool is_closed() const { return is_closed_; }

  Status Write(int64_t index, Tensor value);
  StatusOr<Tensor> Read(int64_t index, Allocator& for_zeros);
  // Writes the items that one tensor was cut into. They must fill the array.
  Status WriteAll(std::vector<Tensor> items);
  // All the items; for a gradient array, as many as WriteAll gave its source.
  StatusOr<std::vector<Tensor>> ReadAll(Allocator& for_zeros);

  Status RefineItemShape(const PartialShape& shape);
  // A handle to the gradient array of that name, made on first use. Its items have
  // `leading_dims` before the shapes of these.
  StatusOr<Tensor> Gradient(const std::string& name, const Shape& leading_dims);
  void Close();

 private:
  struct Place {
    Tensor value;
    Shape shape;  // Outlives the value, as the shape of a gradient that nobody writes.
    bool has_shape = false;
    bool was_read = false;
  };

  Status GrowTo(int64_t size);

  Options options_;
  std::vector<Place> places_;
  std::map<std::string, Tensor> gradients_;
  int64_t cut_size_ = kUnknown;  // The number of items of the last WriteAll.
  bool is_gradient_ = false;
  bool has_sums_ = false;
  bool is_closed_ = false;
};

}  // namespace thaw::impl

#endif  // THAW_KERNELS_CONTAINERS_TENSOR_ARRAY_H_
