#include "kernels/optimizers/optimizer.h"

#include <array>
#include <utility>

#include "kernels/state/variable_access.h"

namespace thaw::impl {
namespace {

// Null for an input that is no hyperparameter.
int* FindHyperparameter(Hyperparameters<int>& all, std::string_view name) {
  const std::pair<std::string_view, int*> fields[] = {{"lr", &all.lr},
                                                      {"alpha", &all.lr},
                                                      {"rho", &all.rho},
                                                      {"momentum", &all.momentum},
                                                      {"epsilon", &all.epsilon},
                                                      {"beta1", &all.beta1},
                                                      {"beta2", &all.beta2},
                                                      {"beta1_power", &all.beta1_power},
                                                      {"beta2_power", &all.beta2_power},
                                                      {"l1", &all.l1},
                                                      {"l2", &all.l2},
                                                      {"l2_shrinkage", &all.l2_shrinkage},
                                                      {"lr_power", &all.lr_power}};
  for (const auto& [field_name, field] : fields) {
    if (field_name == name) return field;
  }
  return nullptr;
}

Status CheckSparseGradient(const Tensor& var, const Tensor& grad, const Tensor& indices) {
  THAW_REQUIRE(var.rank() >= 1 && grad.rank() >= 1 && indices.rank() == 1 &&
                   grad.dim(0) == indices.size() && grad.shape().Slice(1) == var.shape().Slice(1),
               "grad must have a row of var for each of a vector of indices, but their shapes are ",
               grad.shape(), ", ", var.shape(), " and ", indices.shape());
  return OkStatus();
}

}  // namespace

Status CheckHyperparameters(WeightRule rule, const Hyperparameters<double>& h) {
  if (!IsFtrl(rule)) return OkStatus();
  THAW_REQUIRE(weight_rules::HasFtrlRate(h, rule), "lr must be positive, but is ", h.lr);
  THAW_REQUIRE(weight_rules::HasFtrlPenalties(h),
               "l1, l2 and l2_shrinkage must not be negative, but are ", h.l1, ", ", h.l2, " and ",
               h.l2_shrinkage);
  THAW_REQUIRE(weight_rules::HasFtrlPower(h), "lr_power must not be positive, but is ", h.lr_power);
  return OkStatus();
}

// Each input of an optimizer is one tensor, so arguments and inputs count alike.
Status OptimizerKernel::Prepare(PrepareContext& context) {
  const bool option = !optimizer_.option.empty() && context.attrs().Bool(optimizer_.option);
  rule_ = option == optimizer_.option_default ? optimizer_.rule : optimizer_.other_rule;
  const std::vector<ArgSchema>& inputs = context.call().op->inputs;
  for (int i = 0; i < std::ssize(inputs); ++i) {
    const std::string& name = inputs[i].name;
    if (name == "grad" || name == "delta") grad_input_ = i;
    if (name == "indices") indices_input_ = i;
    if (int* position = FindHyperparameter(settings_inputs_, name)) {
      *position = i;
      scalar_inputs_.push_back(i);
    }
  }
  return OkStatus();
}

Status OptimizerKernel::Run(KernelContext& context) const {
  const Tensor& grad = context.input(grad_input_);
  std::array<Tensor*, kMostOptimizerVariables> all = {};
  const int count = SlotCount(rule_) + 1;
  for (int i = 0; i < count; ++i) {
    THAW_ASSIGN_OR_RETURN(all[i], VariableToUpdate(context, i, grad.dtype()));
    THAW_REQUIRE(all[i]->shape() == all[0]->shape(), "var has shape ", all[0]->shape(), ", but ",
                 context.call().input_arg(i).name, " has shape ", all[i]->shape());
  }
  for (int i : scalar_inputs_) {
    const Tensor& input = context.input(i);
    // Old graphs have vectors of one element here.
    THAW_REQUIRE(input.rank() <= 1 && input.size() == 1, context.call().input_arg(i).name,
                 " must be a scalar, but has shape ", input.shape());
  }
  const Tensor& var = *all[0];
  const Tensor* indices = indices_input_ >= 0 ? &context.input(indices_input_) : nullptr;
  if (indices != nullptr) {
    THAW_RETURN_IF_ERROR(CheckSparseGradient(var, grad, *indices));
  } else {
    THAW_REQUIRE(grad.shape() == var.shape(), "var has shape ", var.shape(),
                 ", but its gradient has shape ", grad.shape());
  }
  const auto input_or_null = [&](int i) { return i > 0 ? &context.input(i) : nullptr; };
  THAW_RETURN_IF_ERROR(
      Apply(context, {rule_, std::span(all).first(count), settings_inputs_.Map(input_or_null),
                      Unaliased(grad, var), indices}));
  return PassReferenceOn(context);
}

}  // namespace thaw::impl
