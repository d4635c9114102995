#include "kernels/optimizers/optimizer.h"

#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/str_split.h"
#include "core/op.h"
#include "kernels/array/index_check.h"
#include "kernels/state/variable_access.h"

namespace thaw::impl {
namespace {

// Null for an input that is no hyperparameter.
template <typename T>
T* FindHyperparameter(Hyperparameters<T>& all, std::string_view name) {
  const std::pair<std::string_view, T*> fields[] = {{"lr", &all.lr},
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

// Each input of an optimizer is one tensor, so arguments and inputs count alike.
template <typename T>
StatusOr<Hyperparameters<T>> ReadHyperparameters(const KernelContext& context) {
  Hyperparameters<T> settings;
  for (int i = 0; i < context.num_inputs(); ++i) {
    const std::string& name = context.call().op->inputs[i].name;
    T* field = FindHyperparameter(settings, name);
    if (field == nullptr) continue;
    const Tensor& input = context.input(i);
    // Old graphs have vectors of one element here.
    THAW_REQUIRE(input.rank() <= 1 && input.size() == 1, name, " must be a scalar, but has shape ",
                 input.shape());
    ConvertElements(input.dtype(), input.data<void>(), kDTypeOf<T>, field, 1);
  }
  return settings;
}

// Applies one step to runs of elements, computing in T.
template <typename T>
struct OptimizerStep {
  void Apply(int64_t first, int64_t first_grad, int64_t count) const {
    if (grad.dtype() != kDTypeOf<T>) return ApplyConverted(first, first_grad, count);
    std::array<T*, kMostOptimizerVariables> at = {};
    for (size_t i = 0; i < variables.size(); ++i) at[i] = variables[i]->data<T>() + first;
    loop(settings, count, grad.data<T>() + first_grad, at[0], at[1], at[2], at[3]);
  }

  void ApplyConverted(int64_t first, int64_t first_grad, int64_t count) const {
    constexpr int64_t kBlock = 256;
    const DType dtype = grad.dtype();
    const size_t width = SizeOf(dtype);
    T wide_grad[kBlock];
    T wide[kMostOptimizerVariables][kBlock];
    for (int64_t done = 0; done < count; done += kBlock) {
      const int64_t size = std::min(kBlock, count - done);
      const auto stored = [&](size_t i) {
        return variables[i]->data<char>() + (first + done) * width;
      };
      ConvertElements(dtype, grad.data<char>() + (first_grad + done) * width, kDTypeOf<T>,
                      wide_grad, size);
      for (size_t i = 0; i < variables.size(); ++i) {
        ConvertElements(dtype, stored(i), kDTypeOf<T>, wide[i], size);
      }
      loop(settings, size, wide_grad, wide[0], wide[1], wide[2], wide[3]);
      for (size_t i = 0; i < variables.size(); ++i) {
        ConvertElements(kDTypeOf<T>, wide[i], dtype, stored(i), size);
      }
    }
  }

  UpdateLoop<T> loop;
  Hyperparameters<T> settings;
  const Tensor& grad;
  std::span<Tensor* const> variables;
};

Status CheckSparseGradient(const Tensor& var, const Tensor& grad, const Tensor& indices) {
  THAW_REQUIRE(var.rank() >= 1 && grad.rank() >= 1 && indices.rank() == 1 &&
                   grad.dim(0) == indices.size() && grad.shape().Slice(1) == var.shape().Slice(1),
               "grad must have a row of var for each of a vector of indices, but their shapes are ",
               grad.shape(), ", ", var.shape(), " and ", indices.shape());
  return OkStatus();
}

std::vector<std::string> Words(std::string_view text) {
  return absl::StrSplit(std::string(text), ' ');
}

class ApplyOptimizer final : public Kernel {
 public:
  explicit ApplyOptimizer(const Optimizer* optimizer) : optimizer_(*optimizer) {}

  Status Prepare(PrepareContext& context) override {
    option_ = !optimizer_.option.empty() && context.attrs().Bool(optimizer_.option);
    loops_ = option_ == optimizer_.option_default ? optimizer_.loops : optimizer_.other_loops;
    num_variables_ = std::ssize(Words(optimizer_.variables));
    const std::vector<ArgSchema>& inputs = context.call().op->inputs;
    for (int i = 0; i < std::ssize(inputs); ++i) {
      if (inputs[i].name == "grad" || inputs[i].name == "delta") grad_input_ = i;
      if (inputs[i].name == "indices") indices_input_ = i;
    }
    return OkStatus();
  }

  Status Run(KernelContext& context) const override {
    const DType dtype = context.input(grad_input_).dtype();
    std::array<Tensor*, kMostOptimizerVariables> all = {};
    for (int i = 0; i < num_variables_; ++i) {
      THAW_ASSIGN_OR_RETURN(all[i], VariableToUpdate(context, i, dtype));
      THAW_REQUIRE(all[i]->shape() == all[0]->shape(), "var has shape ", all[0]->shape(), ", but ",
                   context.call().input_arg(i).name, " has shape ", all[i]->shape());
    }
    if (optimizer_.check != nullptr) {
      THAW_ASSIGN_OR_RETURN(const auto settings, ReadHyperparameters<double>(context));
      THAW_RETURN_IF_ERROR(optimizer_.check(settings, option_));
    }
    const auto variables = std::span(all).first(num_variables_);
    THAW_RETURN_IF_ERROR(kComplexes.contains(dtype) ? Update<Complex128>(context, variables)
                         : WidenHalves(dtype) == DType::kFloat
                             ? Update<float>(context, variables)
                             : Update<double>(context, variables));
    return PassReferenceOn(context);
  }

 private:
  template <typename T>
  Status Update(KernelContext& context, std::span<Tensor* const> variables) const {
    const Tensor& var = *variables[0];
    const Tensor grad = Unaliased(context.input(grad_input_), var);
    THAW_ASSIGN_OR_RETURN(const auto settings, ReadHyperparameters<T>(context));
    const OptimizerStep<T> step{std::get<UpdateLoop<T>>(loops_), settings, grad, variables};
    if (indices_input_ < 0) {
      THAW_REQUIRE(grad.shape() == var.shape(), "var has shape ", var.shape(),
                   ", but its gradient has shape ", grad.shape());
      context.pool().ParallelFor(var.size(), num_variables_, [&](int64_t begin, int64_t end) {
        step.Apply(begin, begin, end - begin);
      });
      return OkStatus();
    }
    THAW_RETURN_IF_ERROR(CheckSparseGradient(var, grad, context.input(indices_input_)));
    const Indices rows(context.input(indices_input_).Clone());  // It may be one of the variables.
    THAW_RETURN_IF_ERROR(CheckIndexRange(rows, var.dim(0), "indices", {rows.size()}));
    const int64_t row_size = var.shape().Product(1, var.rank());
    // In order, as a row may come twice.
    for (int64_t i = 0; i < rows.size(); ++i)
      step.Apply(rows[i] * row_size, i * row_size, row_size);
    return OkStatus();
  }

  const Optimizer& optimizer_;
  UpdateLoops loops_;
  bool option_ = false;
  int num_variables_ = 0;
  int grad_input_ = 0;
  int indices_input_ = -1;
};

void RegisterOptimizerForm(Registry& registry, const Optimizer& optimizer, bool is_resource,
                           bool is_sparse) {
  std::vector<std::string> inputs;
  for (const std::string& name : Words(optimizer.variables)) {
    inputs.push_back(name + (is_resource ? ": resource" : ": ref T"));
  }
  for (const std::string& name : Words(optimizer.inputs)) {
    if (name != "indices") inputs.push_back(name + ": T");
    if (name == "indices" && is_sparse) inputs.emplace_back("indices: Tindices");
  }
  OpBuilder op = registry.Op(Cat(is_sparse && optimizer.has_own_sparse_ops ? "_" : "",
                                 is_resource ? "Resource" : "", is_sparse ? "Sparse" : "", "Apply",
                                 optimizer.name, "(", Join(inputs, ", "), ") -> (",
                                 is_resource ? "" : "out: ref T", ")"));
  const bool takes_complex = std::get<UpdateLoop<Complex128>>(optimizer.loops) != nullptr;
  op.Attrs(takes_complex ? "T: {numbers, quantized}" : "T: {reals, quantized}");
  op.Attrs("use_locking: bool = false");
  if (is_sparse) op.Attrs("Tindices: indices");
  if (!optimizer.option.empty()) {
    op.Attrs(Cat(optimizer.option, ": bool = ", optimizer.option_default));
  }
  op.Traits(kWritesState)
      .Shape(SameAsInput<0>)
      .Gradient(NoGradient)
      .Kernel<ApplyOptimizer>(&optimizer);
}

}  // namespace

void RegisterOptimizer(Registry& registry, const Optimizer& optimizer) {
  const bool has_sparse_ops = optimizer.inputs.find("indices") != std::string_view::npos;
  for (const bool is_resource : {false, true}) {
    if (!is_resource && !optimizer.has_reference_ops) continue;
    RegisterOptimizerForm(registry, optimizer, is_resource, /*is_sparse=*/false);
    if (has_sparse_ops) RegisterOptimizerForm(registry, optimizer, is_resource, /*is_sparse=*/true);
  }
}

}  // namespace thaw::impl
