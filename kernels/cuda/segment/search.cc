// Where and Unique, which wait for the GPU to learn the size of their results.
#include "kernels/array/search.h"

#include <bit>
#include <utility>

#include "kernels/cuda/device/op.h"
#include "kernels/cuda/reduce/geometry.h"
#include "kernels/cuda/reduce/reduce.h"
#include "kernels/cuda/reduce/sort_scan.h"
#include "kernels/cuda/segment/family.h"
#include "kernels/cuda/segment/search_args.h"

namespace thaw::impl::gpu {
namespace {

Status Where(KernelContext& context) {
  Gpu& gpu = Gpu::Of(context);
  const Tensor& input = context.input(0);
  const int rank = input.rank();
  Tensor counts = gpu.Allocate(DType::kInt64, {CountParts(input.size(), kNonzeroChunk)});
  FindNonzerosArgs args{gpu.In(input), input.dtype(), input.size(), gpu.Out<int64_t>(counts)};
  gpu.Launch(args);
  const Tensor starts = ExclusiveSum(gpu, counts);
  const int64_t count = DownloadInt(starts, counts.size());
  Tensor& output = context.Allocate(0, {count, rank});
  if (output.size() == 0) return OkStatus();
  args.counts = nullptr;
  args.starts = gpu.In<int64_t>(starts);
  args.positions = gpu.Out<int64_t>(output) + rank - 1;
  args.stride = rank;
  gpu.Launch(args);
  for (int axis = rank - 1; axis > 0; --axis) {
    gpu.Launch(SplitOffAxisArgs{gpu.Out<int64_t>(output), count, rank, axis, input.dim(axis)});
  }
  return OkStatus();
}

// At most half full.
int64_t HashTableSize(int64_t slices) { return std::bit_ceil(2 * static_cast<uint64_t>(slices)); }

HiddenBytes UniqueScratch(const OpCall& /*call*/, std::span<const Shape> inputs, int /*threads*/) {
  const int64_t slices = inputs[0].rank() > 0 ? std::ranges::max(inputs[0]) : 0;
  return {.scratch = (HashTableSize(slices) + 3 * slices) * int64_t{sizeof(int64_t)},
          .is_estimate = inputs[0].rank() > 1};
}

Status Unique(KernelContext& context) {
  Gpu& gpu = Gpu::Of(context);
  const Tensor& x = context.input(0);
  const Tensor* given_axis = context.num_inputs() > 1 ? &context.input(1) : nullptr;
  THAW_ASSIGN_OR_RETURN(const int axis, UniqueAxis(given_axis, x.rank()));
  const Tensor parts = AsRealParts(x);
  const Slices slices{.data = gpu.In(parts),
                      .dtype = StorageType(parts.dtype()),
                      .width = SizeOf(parts.dtype()),
                      .outer = parts.shape().Product(0, axis),
                      .count = parts.dim(axis),
                      .inner = parts.shape().Product(axis + 1, parts.rank())};
  Tensor table = gpu.Zeros(DType::kInt64, {HashTableSize(slices.count)});
  Tensor firsts = gpu.Allocate(DType::kInt64, {slices.count});
  Tensor is_first = gpu.Allocate(DType::kInt64, {slices.count});
  gpu.Launch(FindFirstsArgs{slices, gpu.Out<int64_t>(table), table.size(), gpu.Out<int64_t>(firsts),
                            gpu.Out<int64_t>(is_first)});
  const Tensor firsts_before = ExclusiveSum(gpu, is_first);
  const int64_t count = DownloadInt(firsts_before, slices.count);

  Shape shape = x.shape();
  shape[axis] = count;
  const DType index_type = context.output_type(1);
  void* counts = context.num_outputs() > 2
                     ? gpu.Out(context.SetOutput(2, gpu.Zeros(index_type, {count})))
                     : nullptr;
  gpu.Launch(WriteUniqueArgs{slices, gpu.In<int64_t>(firsts), gpu.In<int64_t>(firsts_before), count,
                             gpu.Out(context.Allocate(0, std::move(shape))), index_type,
                             gpu.Out(context.Allocate(1, {slices.count})), counts});
  return OkStatus();
}

}  // namespace

void RegisterSearchKernels(Registry& registry) {
  GpuOp(registry, "Where").Only("T", kReals | DType::kBool).Kernel(Where);
  for (const char* op : {"Unique", "UniqueWithCounts"}) {
    GpuOp(registry, op).Hides(UniqueScratch).Kernel(Unique);
    GpuOp(registry, Cat(op, "V2")).OnHost("axis").Hides(UniqueScratch).Kernel(Unique);
  }
}

}  // namespace thaw::impl::gpu
