#include "kernels/autodiff/sparse_gradient.h"

#include <algorithm>
#include <utility>

#include "kernels/containers/variant_math.h"
#include "kernels/math/arithmetic.h"

namespace thaw::impl {
namespace {

Status AddDense(Tensor& sum, Tensor term, ThreadPool& pool) {
  if (!sum.is_exclusive()) std::swap(sum, term);
  THAW_RETURN_IF_ERROR(RequireSameShape(sum, term));
  if (sum.dtype() != DType::kFloat || sum.device() != nullptr || term.device() != nullptr) {
    return NestedAdd(sum, term);
  }
  static const TypedLoop<BinaryLoop> kAdd = Addition().For(DType::kFloat);
  if (sum.is_exclusive()) {
    ApplyLoop(kAdd, sum, term, sum, pool);
  } else {
    Tensor result(sum.dtype(), sum.shape());
    ApplyLoop(kAdd, sum, term, result, pool);
    sum = std::move(result);
  }
  return OkStatus();
}

// The smaller goes into the larger, so that the time does not grow with a loop's running sum.
Status AddSparse(Tensor& sum, Tensor term, ThreadPool& pool) {
  THAW_ASSIGN_OR_RETURN(const SparseGradient* larger, SparseGradientOf(sum));
  THAW_ASSIGN_OR_RETURN(const SparseGradient* smaller, SparseGradientOf(term));
  if (larger->size() < smaller->size()) {
    std::swap(larger, smaller);
    std::swap(sum, term);
  }
  if (smaller->size() == 0) return OkStatus();
  THAW_REQUIRE(larger->rows.empty() == smaller->rows.empty(), "cannot add ", larger->Describe(),
               " and ", smaller->Describe());
  THAW_ASSIGN_OR_RETURN(SparseGradient * result, ChangedSparseGradient(sum));
  result->rows.insert(result->rows.end(), smaller->rows.begin(), smaller->rows.end());
  for (const auto& [index, item] : smaller->items) {
    THAW_RETURN_IF_ERROR(result->AddItem(index, item, pool));
  }
  return OkStatus();
}

}  // namespace

std::string SparseGradient::Describe() const {
  return rows.empty() ? Cat("a gradient of ", Count(size(), "item"))
                      : std::string("a gradient of rows");
}

Status SparseGradient::AddItem(int64_t index, Tensor item, ThreadPool& pool) {
  constexpr int kMostDepth = 100;
  if (item.dtype() == DType::kVariant) {
    THAW_ASSIGN_OR_RETURN(const SparseGradient* inner, SparseGradientOf(item));
    THAW_REQUIRE(inner->depth < kMostDepth, "gradients nest more than ", kMostDepth, " deep");
    depth = std::max(depth, inner->depth + 1);
  }
  if (item.is_transient()) item = item.Clone();
  return AddGradient(items[index], std::move(item), pool);
}

SparseGradient& NewSparseGradient(Tensor& handle) {
  handle = Tensor::Handle(DType::kVariant, std::make_shared<SparseGradient>());
  return static_cast<SparseGradient&>(**handle.data<ObjectPtr>());
}

StatusOr<const SparseGradient*> SparseGradientOf(const Tensor& handle) {
  const auto* gradient = ObjectOf<SparseGradient>(handle);
  if (gradient != nullptr && handle.rank() == 0) return gradient;
  const Object* found = handle.rank() == 0 ? ObjectOf<Object>(handle) : nullptr;
  return InvalidArgument("expected a gradient of rows or items, but got ",
                         found != nullptr ? found->Describe() : ToString(handle));
}

StatusOr<SparseGradient*> ChangedSparseGradient(Tensor& handle) {
  THAW_ASSIGN_OR_RETURN(const SparseGradient* gradient, SparseGradientOf(handle));
  if (!handle.is_exclusive() || handle.data<ObjectPtr>()->use_count() != 1) {
    handle = Tensor::Handle(DType::kVariant, std::make_shared<SparseGradient>(*gradient));
  }
  return static_cast<SparseGradient*>(handle.data<ObjectPtr>()->get());
}

Status AddGradient(Tensor& sum, Tensor term, ThreadPool& pool) {
  if (!sum.has_value()) {
    sum = std::move(term);
    return OkStatus();
  }
  THAW_REQUIRE(sum.dtype() == term.dtype(), "cannot add ", sum, " and ", term);
  return sum.dtype() == DType::kVariant ? AddSparse(sum, std::move(term), pool)
                                        : AddDense(sum, std::move(term), pool);
}

StatusOr<Tensor> ZeroGradient(DType dtype, const Tensor& shape, Device& device) {
  if (dtype == DType::kVariant) {
    Tensor empty;
    NewSparseGradient(empty);
    return empty;
  }
  THAW_ASSIGN_OR_RETURN(Shape dims, ShapeFromTensor(shape, "shape"));
  return Tensor::Zeros(dtype, std::move(dims), device.allocator());
}

}  // namespace thaw::impl
