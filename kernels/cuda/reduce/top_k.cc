// TopK and InTopK.
#include "kernels/nn/top_k.h"

#include "kernels/cuda/device/op.h"
#include "kernels/cuda/reduce/family.h"
#include "kernels/cuda/reduce/key_bits.h"
#include "kernels/cuda/reduce/sort_scan.h"
#include "kernels/cuda/reduce/top_k_args.h"

namespace thaw::impl::gpu {
namespace {

// Selecting gives each row one block, so a few very long rows would leave most of a GPU idle.
bool NeedsSorting(int64_t rows, int64_t columns, int64_t k) {
  constexpr int64_t kFewRows = 4;
  constexpr int64_t kVeryLongRow = int64_t{1} << 17;
  return k > kLargestSelectedK || columns > (rows <= kFewRows ? kVeryLongRow : kLongestSelectedRow);
}

// Sorts all the elements by value, and then stably by row.
void TopKBySorting(Gpu& gpu, const TopKArgs& args) {
  Tensor keys = gpu.Allocate(DType::kInt64, {args.rows * args.columns});
  gpu.Launch(TopKKeysArgs{args, gpu.Out<uint64_t>(keys)});
  Tensor positions = StableSort(gpu, keys, OrderKeyBits(args.dtype)).values;
  if (args.rows > 1) {
    gpu.Launch(RowsOfPositionsArgs{gpu.In<int64_t>(positions), gpu.Out<int64_t>(keys), keys.size(),
                                   args.columns});
    positions = StableSort(gpu, keys, KeyBitsFor(args.rows - 1), positions).values;
  }
  gpu.Launch(TakeSortedArgs{args, gpu.In<int64_t>(positions)});
}

// Where k is an input, this supposes that it is as large as a row.
HiddenBytes TopKScratch(const OpCall& call, std::span<const Shape> inputs, int /*threads*/) {
  const Shape& shape = inputs[0];
  if (shape.rank() == 0) return {};
  const int64_t k = inputs.size() == 1 ? call.attrs.Int("k") : shape.back();
  if (!NeedsSorting(shape.Product(0, shape.rank() - 1), shape.back(), k)) return {};
  return {.scratch = kSortBytesPerKey * shape.num_elements(), .is_estimate = true};
}

Status TopK(KernelContext& context) {
  Gpu& gpu = Gpu::Of(context);
  const Tensor& input = context.input(0);
  THAW_ASSIGN_OR_RETURN(const int64_t k, CheckTopK(context));
  Shape shape = input.shape();
  shape.back() = k;
  Tensor& values = context.Allocate(0, shape);
  Tensor& indices = context.Allocate(1, shape);
  if (values.size() == 0) return OkStatus();
  const TopKArgs args{.input = gpu.In(input),
                      .dtype = input.dtype(),
                      .width = SizeOf(input.dtype()),
                      .rows = values.size() / k,
                      .columns = input.shape().back(),
                      .k = k,
                      .values = gpu.Out(values),
                      .indices = gpu.Out(indices),
                      .index_type = indices.dtype()};
  if (NeedsSorting(args.rows, args.columns, k)) {
    TopKBySorting(gpu, args);
  } else {
    gpu.Launch(args);
  }
  return OkStatus();
}

Status InTopK(KernelContext& context) {
  Gpu& gpu = Gpu::Of(context);
  const Tensor& scores = context.input(0);
  const Tensor& targets = context.input(1);
  THAW_ASSIGN_OR_RETURN(const int64_t k, CheckInTopK(context));
  gpu.Launch(InTopKArgs{gpu.In<float>(scores), gpu.In(targets), targets.dtype(), scores.dim(0),
                        scores.dim(1), k, gpu.Out<bool>(context.Allocate(0, targets.shape()))});
  return OkStatus();
}

}  // namespace

void RegisterTopKKernels(Registry& registry) {
  GpuOp(registry, "TopK").Hides(TopKScratch).Kernel(TopK);
  GpuOp(registry, "TopKV2").OnHost("k").Hides(TopKScratch).Kernel(TopK);
  GpuOp(registry, "InTopK").Kernel(InTopK);
  GpuOp(registry, "InTopKV2").OnHost("k").Kernel(InTopK);
}

}  // namespace thaw::impl::gpu
