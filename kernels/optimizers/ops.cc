// Every optimizer: a row of the table that makes ops of its rule for one weight.
#include "kernels/optimizers/ops.h"

#include "absl/strings/str_split.h"
#include "core/op.h"
#include "kernels/optimizers/optimizer.h"

namespace thaw::impl {
namespace {

constexpr Optimizer AdagradTaking(std::string_view name, std::string_view inputs) {
  return {.name = name,
          .variables = "var accum",
          .inputs = inputs,
          .rule = WeightRule::kAdagrad,
          .option = "update_slots",
          .option_default = true,
          .other_rule = WeightRule::kFixedAdagrad};
}

constexpr Optimizer FtrlTaking(std::string_view name, std::string_view inputs) {
  return {.name = name,
          .variables = "var accum linear",
          .inputs = inputs,
          .rule = WeightRule::kFtrl,
          .option = "multiply_linear_by_lr",
          .other_rule = WeightRule::kScaledFtrl};
}

constexpr Optimizer kOptimizers[] = {
    {.name = "GradientDescent",
     .variables = "var",
     .inputs = "alpha delta indices",
     .rule = WeightRule::kGradientDescent,
     .has_own_sparse_ops = true},
    {.name = "Momentum",
     .variables = "var accum",
     .inputs = "lr grad indices momentum",
     .rule = WeightRule::kMomentum,
     .option = "use_nesterov",
     .other_rule = WeightRule::kNesterovMomentum},
    {.name = "KerasMomentum",
     .variables = "var accum",
     .inputs = "lr grad indices momentum",
     .rule = WeightRule::kKerasMomentum,
     .option = "use_nesterov",
     .other_rule = WeightRule::kNesterovKerasMomentum,
     .has_reference_ops = false},
    AdagradTaking("Adagrad", "lr grad indices"),
    AdagradTaking("AdagradV2", "lr epsilon grad indices"),
    {.name = "Adadelta",
     .variables = "var accum accum_update",
     .inputs = "lr rho epsilon grad indices",
     .rule = WeightRule::kAdadelta},
    {.name = "Adam",
     .variables = "var m v",
     .inputs = "beta1_power beta2_power lr beta1 beta2 epsilon grad indices",
     .rule = WeightRule::kAdam,
     .option = "use_nesterov",
     .other_rule = WeightRule::kNesterovAdam,
     .has_own_sparse_ops = true},
    {.name = "AdamWithAmsgrad",
     .variables = "var m v vhat",
     .inputs = "beta1_power beta2_power lr beta1 beta2 epsilon grad",
     .rule = WeightRule::kAmsgrad,
     .has_reference_ops = false},
    {.name = "AdaMax",
     .variables = "var m v",
     .inputs = "beta1_power lr beta1 beta2 epsilon grad",
     .rule = WeightRule::kAdaMax},
    {.name = "RMSProp",
     .variables = "var ms mom",
     .inputs = "lr rho momentum epsilon grad indices",
     .rule = WeightRule::kRmsProp},
    {.name = "CenteredRMSProp",
     .variables = "var mg ms mom",
     .inputs = "lr rho momentum epsilon grad indices",
     .rule = WeightRule::kCenteredRmsProp},
    FtrlTaking("Ftrl", "grad indices lr l1 l2 lr_power"),
    FtrlTaking("FtrlV2", "grad indices lr l1 l2 l2_shrinkage lr_power"),
};

std::vector<std::string> Words(std::string_view text) {
  return absl::StrSplit(std::string(text), ' ');
}

void RegisterOptimizerOp(Registry& registry, const OptimizerOp& form) {
  const Optimizer& optimizer = *form.optimizer;
  std::vector<std::string> inputs;
  for (const std::string& name : Words(optimizer.variables)) {
    inputs.push_back(name + (form.is_resource ? ": resource" : ": ref T"));
  }
  for (const std::string& name : Words(optimizer.inputs)) {
    if (name != "indices") inputs.push_back(name + ": T");
    if (name == "indices" && form.is_sparse) inputs.emplace_back("indices: Tindices");
  }
  OpBuilder op = registry.Op(
      Cat(form.name, "(", Join(inputs, ", "), ") -> (", form.is_resource ? "" : "out: ref T", ")"));
  op.Attrs(ComparesNumbers(optimizer.rule) ? "T: {reals, quantized}" : "T: {numbers, quantized}");
  op.Attrs("use_locking: bool = false");
  if (form.is_sparse) op.Attrs("Tindices: indices");
  if (!optimizer.option.empty()) {
    op.Attrs(Cat(optimizer.option, ": bool = ", optimizer.option_default));
  }
  op.Traits(kWritesState)
      .Shape(SameAsInput<0>)
      .Gradient(NoGradient)
      .Kernel<CpuOptimizerKernel>(&optimizer);
}

}  // namespace

std::vector<OptimizerOp> OptimizerOps() {
  std::vector<OptimizerOp> ops;
  for (const Optimizer& optimizer : kOptimizers) {
    for (const bool is_resource : {false, true}) {
      if (!is_resource && !optimizer.has_reference_ops) continue;
      const std::string_view kind = is_resource ? "Resource" : "";
      ops.push_back({Cat(kind, "Apply", optimizer.name), &optimizer, is_resource});
      if (optimizer.inputs.find("indices") == std::string_view::npos) continue;
      ops.push_back(
          {Cat(optimizer.has_own_sparse_ops ? "_" : "", kind, "SparseApply", optimizer.name),
           &optimizer, is_resource, /*is_sparse=*/true});
    }
  }
  return ops;
}

void RegisterOptimizerOps(Registry& registry) {
  for (const OptimizerOp& op : OptimizerOps()) RegisterOptimizerOp(registry, op);
}

}  // namespace thaw::impl
