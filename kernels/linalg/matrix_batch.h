// Ops that treat the last two axes of a tensor as matrices, and the others as a batch.
#ifndef THAW_KERNELS_LINALG_MATRIX_BATCH_H_
#define THAW_KERNELS_LINALG_MATRIX_BATCH_H_

#include <string_view>
#include <vector>

#include "core/op.h"
#include "kernels/linalg/decompositions.h"

namespace thaw::impl {

// What a shape function knows of a batch of matrices.
struct MatrixShapes {
  static StatusOr<MatrixShapes> Of(const PartialShape& shape);
  static StatusOr<MatrixShapes> OfSquare(const PartialShape& shape);

  // The shape of a batch of such items.
  PartialShape Each(const Shape& item) const { return ConcatShapes(batch, item); }
  int64_t smaller_side() const { return std::min(rows, columns); }  // kUnknown is the least.

  PartialShape batch;
  int64_t rows;
  int64_t columns;
};

// One run. The op's shape function checks the inputs and sizes the outputs, so that
// each rule is written once.
class MatrixBatch {
 public:
  // `body<T>(batch, index)` computes one item, and returns a Status.
  template <typename Body>
  static Status Run(KernelContext& context, const Body& body) {
    MatrixBatch batch(context);
    THAW_RETURN_IF_ERROR(batch.AllocateOutputs());
    return Dispatch<DType::kDouble | DType::kComplex128>(context.output_type(0), [&]<typename T>() {
      return batch.ForEachItem([&](int64_t i) { return body.template operator()<T>(batch, i); });
    });
  }

  // The matrix of an input that an item reads. Inputs are broadcast against each other.
  template <typename T>
  DenseMatrix<T> input(int index, int64_t item) const {
    const Tensor& tensor = context_.input(index);
    return {tensor.data<T>() + InputOffset(tensor.shape(), item), tensor.dim(tensor.rank() - 2),
            tensor.shape().back()};
  }

  // It starts as zeros.
  template <typename T>
  std::span<T> output(int index, int64_t item) const {
    const int64_t size = outputs_[index]->size() / batch_.num_elements();
    return outputs_[index]->values<T>().subspan(item * size, size);
  }

 private:
  explicit MatrixBatch(KernelContext& context) : context_(context) {}

  Status AllocateOutputs();
  // Returns the first failure.
  Status ForEachItem(absl::FunctionRef<Status(int64_t)> body) const;
  int64_t InputOffset(const Shape& shape, int64_t item) const;

  KernelContext& context_;
  Shape batch_;
  std::vector<Tensor*> outputs_;
};

// The declaration of an op whose kernel computes in double or Complex128.
struct MatrixOp {
  void Register(Registry& registry) const;

  std::string_view signature;
  std::string_view attrs;  // Other than T.
  ShapeFunction shape;
  KernelFunction kernel;
  GradientFunction gradient;
  bool has_old_name = true;  // With "Batch" in front, as in the earliest graphs.
  std::string_view types = "{half, wide_floats, complexes}";
};

}  // namespace thaw::impl

#endif  // THAW_KERNELS_LINALG_MATRIX_BATCH_H_
