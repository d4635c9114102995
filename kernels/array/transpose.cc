#include "kernels/array/transpose.h"

#include "core/op.h"
#include "kernels/array/register.h"
#include "kernels/array/strided_view.h"

namespace thaw::impl {
namespace {

// Reads a permutation of `rank` axes, which may count from the end.
StatusOr<Shape> ReadPermutation(const Tensor& tensor, int rank) {
  THAW_REQUIRE(tensor.rank() == 1 && tensor.size() == rank, "perm must be a vector of length ",
               rank, ", but has shape ", tensor.shape());
  Shape perm = ToDims(tensor);
  Shape uses = Shape::Filled(rank, 0);
  for (int64_t& axis : perm) {
    THAW_ASSIGN_OR_RETURN(axis, NormalizeAxis(axis, rank));
    THAW_REQUIRE(uses[axis]++ == 0, "perm names axis ", axis, " twice");
  }
  return perm;
}

Shape PermuteDims(const Shape& dims, const Shape& perm) {
  Shape result = perm;
  for (int64_t& entry : result) entry = dims[entry];
  return result;
}

Status TransposeShape(ShapeContext& context) {
  const PartialShape& x = context.input(0);
  const Tensor* known = context.value(1);
  if (known == nullptr || !x.has_rank()) {
    context.Set(0, PartialShape::OfRank(std::max(x.rank(), context.ShapeFromInput(1).rank())));
    return OkStatus();
  }
  THAW_ASSIGN_OR_RETURN(const Shape perm, ReadPermutation(*known, x.rank()));
  context.Set(0, PermuteDims(x.dims(), perm));
  return OkStatus();
}

template <bool kConjugates>
Status TransposeKernel(KernelContext& context) {
  const Tensor& x = context.input(0);
  THAW_ASSIGN_OR_RETURN(const Shape perm, ReadPermutation(context.input(1), x.rank()));
  Tensor& y = context.SetOutput(0, Transposed(x, perm, context.pool()));
  if (!kConjugates || !kComplexes.contains(y.dtype())) return OkStatus();
  if (!y.is_exclusive()) y = y.Clone();
  return Dispatch<kComplexes>(y.dtype(), [&]<typename T>() {
    for (T& value : y.values<T>()) value = std::conj(value);
  });
}

Status TransposeGradient(GradientContext& context) {
  const Term perm = context.Cast(context.input(1), DType::kInt32);
  const Term from_front = context.Op("FloorMod", {perm, context.Op("Size", {perm})});
  context.Set(0, context.Op(context.call().op->name,
                            {context.gradient(), context.Op("InvertPermutation", {from_front})}));
  return OkStatus();
}

Status InvertPermutation(KernelContext& context) {
  const Tensor& x = context.input(0);
  THAW_REQUIRE(x.rank() == 1, "x must be a vector, but has shape ", x.shape());
  const Indices perm(x);
  Tensor inverse = FilledTensor(x.shape(), Tensor::Scalar<int64_t>(-1), context.pool());
  for (int64_t i = 0; i < perm.size(); ++i) {
    THAW_REQUIRE(perm[i] >= 0 && perm[i] < perm.size(), "x[", i, "] = ", perm[i],
                 " is outside [0, ", perm.size(), ")");
    THAW_REQUIRE(std::exchange(inverse.data<int64_t>()[perm[i]], i) < 0, "x holds ", perm[i],
                 " twice");
  }
  context.SetOutput(0, Convert(inverse, x.dtype()));
  return OkStatus();
}

}  // namespace

Tensor Transposed(const Tensor& tensor, const Shape& perm, ThreadPool& pool) {
  const Shape& shape = tensor.shape();
  return ReadView(tensor, {PermuteDims(shape, perm), PermuteDims(shape.Strides(), perm)}, pool);
}

void RegisterArrayTransposeOps(Registry& registry) {
  const auto transpose = [&](std::string_view name, KernelFunction kernel) {
    registry.Op(Cat(name, "(x: T, perm: Tperm) -> (y: T)"))
        .Attrs("T: type; Tperm: indices = int32")
        .Shape(TransposeShape)
        .Kernel(kernel)
        .Gradient(TransposeGradient);
  };
  transpose("Transpose", TransposeKernel<false>);
  transpose("ConjugateTranspose", TransposeKernel<true>);
  registry.Op("InvertPermutation(x: T) -> (y: T)")
      .Attrs("T: indices = int32")
      .Shape(SameAsInput<>)
      .Kernel(InvertPermutation);
}

}  // namespace thaw::impl
