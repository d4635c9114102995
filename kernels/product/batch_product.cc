#include "kernels/product/batch_product.h"

#include "kernels/product/matrix_product.h"

namespace thaw::impl {
namespace {

// Which matrix of `stack` takes part in matrix `index` of the product.
int64_t MatrixIndex(const Shape& stack, const Shape& product, int64_t index) {
  int64_t result = 0;
  int64_t stride = 1;
  for (int back = 3; back <= stack.rank() && index > 0; ++back) {
    const int64_t size = stack[stack.rank() - back];
    if (size > 1) result += index % size * stride;
    index /= product[product.rank() - back];
    stride *= size;
  }
  return result;
}

ProductOperand OperandAt(const MatrixStack& stack, int64_t index) {
  const int64_t bytes = stack.rows() * stack.columns() * SizeOf(stack.tensor.dtype());
  return {stack.tensor.data<char>() + index * bytes, stack.tensor.shape().back(), stack.transpose};
}

}  // namespace

MatrixView MatrixStack::FloatMatrix(int64_t index) const {
  const int64_t height = tensor.dim(tensor.rank() - 2);
  const int64_t width = tensor.shape().back();
  const auto matrix =
      MatrixView::Dense(tensor.data<float>() + index * height * width, height, width);
  return transpose ? matrix.Transposed() : matrix;
}

StatusOr<Shape> StackProductShape(const MatrixStack& a, const MatrixStack& b) {
  THAW_REQUIRE(a.columns() == b.rows(), "cannot multiply ", a.tensor.shape(),
               a.transpose ? " transposed" : "", " by ", b.tensor.shape(),
               b.transpose ? " transposed" : "", ": the inner sizes are ", a.columns(), " and ",
               b.rows());
  if (a.tensor.rank() == 2 && b.tensor.rank() == 2) return Shape{a.rows(), b.columns()};
  THAW_ASSIGN_OR_RETURN(Shape shape, BroadcastShapes(a.batch(), b.batch()));
  shape.push_back(a.rows());
  shape.push_back(b.columns());
  return shape;
}

bool CanBePacked(const MatrixStack& b) {
  return b.tensor.dtype() == DType::kFloat && b.tensor.rank() >= 2 && b.batch().num_elements() == 1;
}

void MultiplyStacks(const MatrixStack& a, const MatrixStack& b, const PackedMatrix* packed,
                    const Epilogue& epilogue, Tensor& output, ThreadPool& pool) {
  if (output.size() == 0) return;
  const int64_t k = b.rows();
  const int64_t n = b.columns();
  int64_t m = a.rows();
  int64_t count = output.rank() == 2 ? 1 : output.shape().Product(0, output.rank() - 2);
  if (!a.transpose && b.tensor.size() == k * n) {  // One B for all: a single, taller product.
    m *= count;
    count = 1;
  }
  const auto multiply = [&](int64_t index, ThreadPool* threads) {
    const int64_t a_index = MatrixIndex(a.tensor.shape(), output.shape(), index);
    const int64_t b_index = MatrixIndex(b.tensor.shape(), output.shape(), index);
    if (output.dtype() != DType::kFloat) {
      char* c = output.data<char>() + index * m * n * SizeOf(output.dtype());
      return Multiply(output.dtype(), {m, k, n, OperandAt(a, a_index), OperandAt(b, b_index), c, n},
                      threads);
    }
    MatrixView left = a.FloatMatrix(a_index);
    left.rows = m;
    const GemmOutput c = GemmOutput{output.data<float>(), n, false, epilogue}.From(index * m, 0);
    if (packed != nullptr) return Gemm(left, *packed, c, threads);
    Gemm(left, b.FloatMatrix(b_index), c, threads);
  };

  if (count < 4 * pool.size() && count % pool.size() != 0) {
    for (int64_t index = 0; index < count; ++index) multiply(index, &pool);
    return;
  }
  const double cycles = 200 + static_cast<double>(m + 8) * k * n / 32;
  pool.ParallelFor(count, cycles, [&](int64_t begin, int64_t end) {
    for (int64_t index = begin; index < end; ++index) multiply(index, nullptr);
  });
}

}  // namespace thaw::impl
