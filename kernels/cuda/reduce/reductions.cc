// Sum, ArgMax and the other ops that reduce axes.
#include <utility>

#include "kernels/activation/bias.h"
#include "kernels/cuda/device/op.h"
#include "kernels/cuda/reduce/family.h"
#include "kernels/cuda/reduce/passes.h"
#include "kernels/cuda/reduce/reduce.h"
#include "kernels/math/axis_split.h"
#include "kernels/math/reduced_axes.h"

namespace thaw::impl::gpu {
namespace {

class ReduceListedAxes final : public Kernel {
 public:
  explicit ReduceListedAxes(Reduction reduction) : reduction_(reduction) {}

  Status Prepare(PrepareContext& context) override {
    keep_dims_ = context.attrs().Bool("keep_dims");
    return OkStatus();
  }

  Status Run(KernelContext& context) const override {
    const Tensor& x = context.input(0);
    THAW_ASSIGN_OR_RETURN(const Shape reduced, FlagAxes(context.input(1), x.rank()));
    context.SetOutput(0, Reduce(Gpu::Of(context), reduction_, x, reduced,
                                ReducedShape(x.shape(), reduced, keep_dims_)));
    return OkStatus();
  }

 private:
  Reduction reduction_;
  bool keep_dims_ = false;
};

Status L2Loss(KernelContext& context) {
  context.SetOutput(0, ReduceAll(Gpu::Of(context), Reduction::kHalfSumOfSquares, context.input(0)));
  return OkStatus();
}

Status BiasAddGrad(KernelContext& context) {
  const Tensor& dy = context.input(0);
  THAW_ASSIGN_OR_RETURN(const int axis, BiasAxis(dy, HasChannelsFirst(context.attrs())));
  const Shape reduced = FlagAllButChannels(dy, axis);
  context.SetOutput(0, Reduce(Gpu::Of(context), Reduction::kSum, dy, reduced, {dy.dim(axis)}));
  return OkStatus();
}

template <Fold kFold>
Status ArgExtreme(KernelContext& context) {
  Gpu& gpu = Gpu::Of(context);
  const Tensor& x = context.input(0);
  THAW_ASSIGN_OR_RETURN(const AxisSplit split, AxisSplit::OfNonEmpty(x.shape(), context.input(1)));
  Shape shape = x.shape();
  shape.Erase(split.axis);
  Tensor& output = context.Allocate(0, std::move(shape));
  if (output.size() == 0) return OkStatus();
  ReducePass pass = PlanPass(gpu, kFold, x, {split.outer, split.length, split.inner}, true);
  if (pass.lines.pieces == 1) {
    gpu.Launch(ArgReduceArgs{pass, nullptr, gpu.Out(output), output.dtype()});
    return OkStatus();
  }
  const int64_t pieces = pass.lines.pieces;
  Tensor values = gpu.Allocate(AccumulatorType(x.dtype()), {output.size(), pieces});
  Tensor positions = gpu.Allocate(DType::kInt64, values.shape());
  pass.output = gpu.Out(values);
  gpu.Launch(ArgReduceArgs{pass, nullptr, gpu.Out(positions), positions.dtype()});
  gpu.Launch(ArgReduceArgs{PlanPass(gpu, kFold, values, {split.outer, pieces, split.inner}, false),
                           gpu.In<int64_t>(positions), gpu.Out(output), output.dtype()});
  return OkStatus();
}

}  // namespace

void RegisterReductionKernels(Registry& registry) {
  const auto add = [&](std::string_view name, Reduction reduction, DTypeSet types = {}) {
    GpuOp op(registry, name);
    if (!types.empty()) op.Only("T", types);
    op.OnHost("reduction_indices").Kernel<ReduceListedAxes>(reduction);
  };
  add("Sum", Reduction::kSum, kNumbers);
  add("Mean", Reduction::kMean, kOrderedReals | kComplexes);
  add("Prod", Reduction::kProd, kReals);
  add("Max", Reduction::kMax, kOrderedReals);
  add("Min", Reduction::kMin, kOrderedReals);
  add("EuclideanNorm", Reduction::kNorm, kFloats);
  add("Any", Reduction::kMax);
  add("All", Reduction::kMin);
  GpuOp(registry, "_RestoreAxes").OnHost("axes").SameAsCpu();
  GpuOp(registry, "L2Loss").Kernel(L2Loss);
  GpuOp(registry, "BiasAddGrad").Only("T", kNumbers).Kernel(BiasAddGrad);
  constexpr DTypeSet kOrdered = kOrderedReals | DType::kBool;
  GpuOp(registry, "ArgMax").Only("T", kOrdered).OnHost("dimension").Kernel(ArgExtreme<Fold::kMax>);
  GpuOp(registry, "ArgMin").Only("T", kOrdered).OnHost("dimension").Kernel(ArgExtreme<Fold::kMin>);
}

}  // namespace thaw::impl::gpu
