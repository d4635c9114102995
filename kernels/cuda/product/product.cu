// What the libraries leave to do: products of integers, and the tails of fused ops.
#include "kernels/cuda/launch/device_code.h"
#include "kernels/cuda/product/family.h"
#include "kernels/cuda/product/gemm_args.h"
#include "kernels/cuda/product/tail_args.h"
#include "kernels/product/activation_curve.h"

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

template <typename T>
struct TailElement : TailArgs {
  static constexpr int64_t IndexIn(const TailOperand& operand, int64_t i) {
    int64_t run = operand.repeats.Into(i);
    return operand.count.Peel(run);
  }

  THAW_DEVICE void operator()(int64_t i) const {
    T value = Load<T>(values, dtype, i);
    if (scale.data != nullptr) {
      const auto entry = [&, channel = IndexIn(scale, i)](const void* vector) {
        return Load<T>(vector, dtype, channel);
      };
      const T factor = entry(scale.data) / std::sqrt(entry(variance) + epsilon);
      value = (value - entry(mean)) * factor + entry(offset);
    }
    for (int term = 0; term < kMostAddends && term < addend_count; ++term) {
      value += Load<T>(addends[term].data, dtype, IndexIn(addends[term], i));
    }
    Store(values, dtype, i, Activated(activation, value));
  }
};

void ApplyTail(const TailArgs& args, Queue& queue) {
  ForComputeType<kWideFloats>(
      args.dtype, queue, [&]<typename T>() { queue.ForEach(args.count, TailElement<T>{args}); });
}

}  // namespace

void AddProductRoutines(RoutineTable& table) {
  table.Add(MultiplyIntegers);
  table.Add(ApplyTail);
}

}  // namespace thaw::impl::gpu
