// What cuBLAS leaves to do: products of integers.
#include "kernels/cuda/launch/device_code.h"
#include "kernels/cuda/product/family.h"
#include "kernels/cuda/product/gemm_args.h"

namespace thaw::impl::gpu {
namespace {

struct IntegerProductElement {
  THAW_DEVICE uint64_t At(const GemmOperand& x, int64_t index, int64_t row, int64_t column) const {
    const int64_t at = x.transpose ? column * x.row_stride + row : row * x.row_stride + column;
    return Load<int64_t>(x.data, args.dtype, index * x.batch_stride + at);
  }

  THAW_DEVICE void operator()(int64_t i) const {
    const int64_t column = i % args.n;
    const int64_t row = i / args.n % args.m;
    const int64_t index = i / args.n / args.m;
    const int64_t at = index * args.c_batch_stride + row * args.c_row_stride + column;
    uint64_t sum = args.accumulates ? Load<int64_t>(args.c, args.dtype, at) : 0;
    for (int64_t p = 0; p < args.k; ++p) {
      sum += At(args.a, index, row, p) * At(args.b, index, p, column);
    }
    Store<int64_t>(args.c, args.dtype, at, sum);
  }

  GemmArgs args;
};

void MultiplyIntegers(const GemmArgs& args, Queue& queue) {
  queue.ForEach(args.batch * args.m * args.n, IntegerProductElement{args});
}

}  // namespace

void AddProductRoutines(RoutineTable& table) { table.Add(MultiplyIntegers); }

}  // namespace thaw::impl::gpu
