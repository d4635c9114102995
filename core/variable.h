// The state behind both a resource variable and a TF1 reference variable.
#ifndef THAW_CORE_VARIABLE_H_
#define THAW_CORE_VARIABLE_H_

#include <atomic>
#include <cstdint>
#include <string>
#include <utility>

#include "core/tensor.h"

namespace thaw::impl {

// The two kinds differ in what an earlier read sees of a later update: a resource
// variable copies on write, while the reads of a reference variable share its memory
// and change with it, as they do in TensorFlow. The session's state lock guards both.
class Variable final : public Object {
 public:
  enum class Kind { kResource, kReference };

  Variable(Kind kind, std::string name, DType dtype, PartialShape declared_shape)
      : kind_(kind), name_(std::move(name)), dtype_(dtype), shape_(std::move(declared_shape)) {}

  std::string Describe() const override { return Cat("the variable '", name_, "'"); }
  Kind kind() const { return kind_; }
  const std::string& name() const { return name_; }
  DType dtype() const { return dtype_; }
  const PartialShape& declared_shape() const { return shape_; }

  bool is_initialized() const { return value_.has_value(); }
  // FAILED_PRECONDITION before the first assignment.
  StatusOr<Tensor> Read() const;
  // The value stays on the device that last used it, or null for the host, and Read gives it there.
  Device* device() const { return value_.device(); }
  void MoveTo(Device* device);
  StatusOr<Tensor> ReadToHost() const;
  // Takes any shape.
  Status Assign(Tensor value);
  // The value, for a kernel to overwrite before it returns.
  StatusOr<Tensor*> Update();
  // Makes it uninitialised again.
  void Clear();

  // Rises with every change. Safe to read without the lock.
  uint64_t version() const { return version_.load(std::memory_order_acquire); }
  // The value on the host, for use as a constant: that memory is never written again.
  Tensor Freeze();
  // Moves a frozen reference variable to memory of its own. Comes before any read that
  // has to see later updates.
  void Unfreeze();
  bool is_frozen() const { return frozen_; }

 private:
  Status NotInitialized() const;

  Kind kind_;
  std::string name_;
  DType dtype_;
  PartialShape shape_;
  Tensor value_;
  bool frozen_ = false;
  std::atomic<uint64_t> version_ = 0;
};

}  // namespace thaw::impl

#endif  // THAW_CORE_VARIABLE_H_
