#include "core/variable.h"

namespace thaw::impl {

Status Variable::NotInitialized() const {
  return FailedPrecondition("variable '", name_,
                            "' has no value yet: restore a checkpoint or run its initializer");
}

StatusOr<Tensor> Variable::Read() const {
  if (!is_initialized()) return NotInitialized();
  return value_;
}

void Variable::MoveTo(Device* device) {
  if (device == value_.device() || !kPlain.contains(value_.dtype())) return;
  value_ = value_.On(device);
  frozen_ = false;
}

StatusOr<Tensor> Variable::ReadToHost() const {
  if (!is_initialized()) return NotInitialized();
  return Catching([&]() -> StatusOr<Tensor> { return value_.OnHost(); });
}

Status Variable::Assign(Tensor value) {
  THAW_REQUIRE(value.dtype() == dtype_, "variable '", name_, "' holds ", dtype_,
               ", so it cannot be assigned ", value);
  if (kind_ == Kind::kResource) {
    value_ = value.Retained();
  } else if (is_initialized() && !frozen_ && kPlain.contains(dtype_) &&
             value_.size() == value.size()) {
    if (value.data<void>() != value_.data<void>()) CopyElements(value, 0, value_, 0, value.size());
    value_ = std::move(value_).Reshaped(value.shape());
  } else {
    value_ = value.is_exclusive() ? std::move(value) : value.Clone();
  }
  frozen_ = false;
  version_.fetch_add(1, std::memory_order_release);
  return OkStatus();
}

StatusOr<Tensor*> Variable::Update() {
  if (!is_initialized()) return NotInitialized();
  // Another thread that reads a number being written gets a stale one; with a string it would
  // crash.
  const bool updates_readers = kind_ == Kind::kReference && !frozen_ && kPlain.contains(dtype_);
  if (!updates_readers && !value_.is_exclusive()) value_ = value_.Clone();
  frozen_ = false;
  version_.fetch_add(1, std::memory_order_release);
  return &value_;
}

void Variable::Clear() {
  value_.Reset();
  frozen_ = false;
  version_.fetch_add(1, std::memory_order_release);
}

Tensor Variable::Freeze() {
  if (device() != nullptr) return value_.OnHost();
  frozen_ = kind_ == Kind::kReference;
  return value_;
}

void Variable::Unfreeze() {
  if (std::exchange(frozen_, false) && !value_.is_exclusive()) value_ = value_.Clone();
}

}  // namespace thaw::impl
