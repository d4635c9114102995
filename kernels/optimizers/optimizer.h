// The ops of the optimizers, and what their kernels do alike on every device.
#ifndef THAW_KERNELS_OPTIMIZERS_OPTIMIZER_H_
#define THAW_KERNELS_OPTIMIZERS_OPTIMIZER_H_

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/registry.h"
#include "kernels/optimizers/rules.h"

namespace thaw::impl {

struct Optimizer {
  // Gives ApplyNAME and ResourceApplyNAME, and both again with Sparse before Apply.
  std::string_view name;
  // The inputs, as names with spaces between. Only the sparse ops take `indices`.
  std::string_view variables;
  std::string_view inputs;
  WeightRule rule{};
  // A bool attribute that chooses another rule where it does not have its default.
  std::string_view option;
  bool option_default = false;
  WeightRule other_rule{};
  bool has_reference_ops = true;
  // TensorFlow lacks the sparse ops, so their names start with an underscore.
  bool has_own_sparse_ops = false;
};

struct OptimizerOp {
  std::string name;
  const Optimizer* optimizer = nullptr;
  bool is_resource = false;
  bool is_sparse = false;
};

std::vector<OptimizerOp> OptimizerOps();

// Only FTRL has limits.
Status CheckHyperparameters(WeightRule rule, const Hyperparameters<double>& h);

// Finds the variables and checks every shape, and leaves the elements to a subclass.
class OptimizerKernel : public Kernel {
 public:
  explicit OptimizerKernel(const Optimizer* optimizer) : optimizer_(*optimizer) {}

  Status Prepare(PrepareContext& context) final;
  Status Run(KernelContext& context) const final;

 protected:
  // The settings and indices are unchecked, and may lie in the memory of a variable.
  struct Step {
    WeightRule rule{};
    std::span<Tensor* const> variables;
    Hyperparameters<const Tensor*> settings;  // Null for those that the op lacks.
    Tensor grad;
    const Tensor* indices = nullptr;  // Null in a dense step.
  };

  virtual Status Apply(KernelContext& context, const Step& step) const = 0;

 private:
  const Optimizer& optimizer_;
  WeightRule rule_{};
  Hyperparameters<int> settings_inputs_;  // Zero, which is a variable's, for those that it lacks.
  std::vector<int> scalar_inputs_;
  int grad_input_ = 0;
  int indices_input_ = -1;
};

class CpuOptimizerKernel final : public OptimizerKernel {
 public:
  using OptimizerKernel::OptimizerKernel;

 private:
  Status Apply(KernelContext& context, const Step& step) const override;
  template <typename T>
  static Status ApplyAs(const Step& step, ThreadPool& pool);
};

}  // namespace thaw::impl

#endif  // THAW_KERNELS_OPTIMIZERS_OPTIMIZER_H_
