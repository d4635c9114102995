// The array ops. Nearly all share their CPU kernels, which leave their loops to ArrayGpu.

#include "kernels/cuda/array/copy.h"
#include "kernels/cuda/array/family.h"
#include "kernels/cuda/device/op.h"
#include "kernels/cuda/reduce/sort_scan.h"

namespace thaw::impl::gpu {
namespace {

struct SharedArrayOp {
  const char* name;
  const char* on_host = "";
};

constexpr SharedArrayOp kSharedArrayOps[] = {
    {"BatchMatrixBandPart", "num_lower num_upper"},
    {"BatchMatrixDiag"},
    {"BatchMatrixDiagPart"},
    {"BatchMatrixSetDiag"},
    {"BatchToSpace", "crops"},
    {"BatchToSpaceND", "block_shape crops"},
    {"BroadcastTo", "shape"},
    {"Concat", "concat_dim"},
    {"ConcatV2", "axis"},
    {"DepthToSpace"},
    {"Diag"},
    {"DiagPart"},
    {"DynamicStitch", "indices"},
    {"Empty", "shape"},
    {"Fill", "dims"},
    {"Gather"},
    {"GatherNd"},
    {"GatherV2", "axis"},
    {"MatrixBandPart", "num_lower num_upper"},
    {"MatrixDiag"},
    {"MatrixDiagPart"},
    {"MatrixDiagPartV2", "k"},
    {"MatrixDiagPartV3", "k"},
    {"MatrixDiagV2", "k num_rows num_cols"},
    {"MatrixDiagV3", "k num_rows num_cols"},
    {"MatrixSetDiag"},
    {"MatrixSetDiagV2", "k"},
    {"MatrixSetDiagV3", "k"},
    {"MirrorPad", "paddings"},
    {"MirrorPadGrad", "paddings"},
    {"OneHot", "depth"},
    {"Pack"},
    {"Pad", "paddings"},
    {"PadV2", "paddings"},
    {"ParallelDynamicStitch", "indices"},
    {"Reverse", "dims"},
    {"ReverseSequence"},
    {"ReverseV2", "axis"},
    {"Roll", "shift axis"},
    {"Slice", "begin size"},
    {"SpaceToBatch", "paddings"},
    {"SpaceToBatchND", "block_shape paddings"},
    {"SpaceToDepth"},
    {"Split", "split_dim"},
    {"SplitV", "size_splits split_dim"},
    {"StridedSlice", "begin end strides"},
    {"StridedSliceGrad", "shape begin end strides"},
    {"TensorStridedSliceUpdate", "begin end strides"},
    {"Tile", "multiples"},
    {"Transpose", "perm"},
    {"Unpack"},
    {"_SplitTo", "axis shapes"},
    {"_Unpad", "paddings"},
    {"_Unslice", "begin shape"},
};

// These sort their input 1.
constexpr SharedArrayOp kSortingArrayOps[] = {
    {"DynamicPartition"},
    {"InplaceAdd"},
    {"InplaceSub"},
    {"InplaceUpdate"},
    {"ScatterNdNonAliasingAdd"},
    {"TensorScatterAdd"},
    {"TensorScatterMax"},
    {"TensorScatterMin"},
    {"TensorScatterSub"},
    {"TensorScatterUpdate"},
    {"_Ungather", "axis shape"},
};

template <int kIndexInput>
HiddenBytes BytesToSortIndices(const OpCall& /*call*/, std::span<const Shape> inputs,
                               int /*threads*/) {
  return {.scratch = inputs[kIndexInput].num_elements() * kSortBytesPerKey, .is_estimate = true};
}

Status ZerosLikeOnGpu(KernelContext& context) {
  Tensor& zeros = context.Allocate(0, context.input(0).shape());
  ZeroElements(zeros, 0, zeros.size());
  return OkStatus();
}

Status OnesLikeOnGpu(KernelContext& context) {
  Fill(Gpu::Of(context), context.Allocate(0, context.input(0).shape()),
       Convert(Tensor::Scalar(1), context.output_type(0)));
  return OkStatus();
}

}  // namespace

void RegisterDenseArrayKernels(Registry& registry) {
  for (const auto& [name, on_host] : kSharedArrayOps) {
    GpuOp(registry, name).OnHost(on_host).SameAsCpu();
  }
  for (const auto& [name, on_host] : kSortingArrayOps) {
    GpuOp(registry, name).OnHost(on_host).Hides(BytesToSortIndices<1>).SameAsCpu();
  }
  GpuOp(registry, "ScatterNd").OnHost("shape").Hides(BytesToSortIndices<0>).SameAsCpu();
  GpuOp(registry, "ConjugateTranspose").Only("T", kPlain - kComplexes).OnHost("perm").SameAsCpu();
  GpuOp(registry, "ZerosLike").Kernel(ZerosLikeOnGpu);
  GpuOp(registry, "OnesLike").Kernel(OnesLikeOnGpu);
}

}  // namespace thaw::impl::gpu
