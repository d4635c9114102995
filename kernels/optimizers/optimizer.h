// Makes all the ops of an optimizer from its rule for one weight.
#ifndef THAW_KERNELS_OPTIMIZERS_OPTIMIZER_H_
#define THAW_KERNELS_OPTIMIZERS_OPTIMIZER_H_

#include <array>
#include <cstdint>
#include <string_view>
#include <tuple>
#include <type_traits>

#include "core/registry.h"

namespace thaw::impl {

// The scalar inputs of every optimizer, by their names. Those that an op lacks are zero.
template <typename T>
struct Hyperparameters {
  T lr{}, rho{}, momentum{}, epsilon{};
  T beta1{}, beta2{}, beta1_power{}, beta2_power{};
  T l1{}, l2{}, l2_shrinkage{}, lr_power{};
};

// The weights, and up to three slots that remember earlier steps.
inline constexpr int kMostOptimizerVariables = 4;

template <typename T>
using UpdateLoop = void (*)(Hyperparameters<T> settings, int64_t count, const T* grad, T* var,
                            T* slot1, T* slot2, T* slot3);

// A rule is a function `(settings, grad, var&, slots&...)` of single numbers.
template <auto kRule, typename T>
void RunUpdateRule(const Hyperparameters<T> settings, int64_t count, const T* __restrict grad,
                   T* __restrict var, T* __restrict slot1, T* __restrict slot2,
                   T* __restrict slot3) {
  using Rule = decltype(kRule);
  for (int64_t i = 0; i < count; ++i) {
    if constexpr (std::is_invocable_v<Rule, Hyperparameters<T>, T, T&>) {
      kRule(settings, grad[i], var[i]);
    } else if constexpr (std::is_invocable_v<Rule, Hyperparameters<T>, T, T&, T&>) {
      kRule(settings, grad[i], var[i], slot1[i]);
    } else if constexpr (std::is_invocable_v<Rule, Hyperparameters<T>, T, T&, T&, T&>) {
      kRule(settings, grad[i], var[i], slot1[i], slot2[i]);
    } else {
      kRule(settings, grad[i], var[i], slot1[i], slot2[i], slot3[i]);
    }
  }
}

// One rule in each type that rules compute in. Other dtypes convert a block at a time.
using UpdateLoops = std::tuple<UpdateLoop<float>, UpdateLoop<double>, UpdateLoop<Complex128>>;

template <auto kRule>
inline constexpr UpdateLoops kLoops = {RunUpdateRule<kRule, float>, RunUpdateRule<kRule, double>,
                                       RunUpdateRule<kRule, Complex128>};
// For a rule that compares numbers, and so has no meaning for complex ones.
template <auto kRule>
inline constexpr UpdateLoops kRealLoops = {RunUpdateRule<kRule, float>,
                                           RunUpdateRule<kRule, double>, nullptr};

struct Optimizer {
  // Gives ApplyNAME and ResourceApplyNAME, and both again with Sparse before Apply.
  std::string_view name;
  // The inputs, as names with spaces between. Only the sparse ops take `indices`.
  std::string_view variables;
  std::string_view inputs;
  UpdateLoops loops;
  // A bool attribute that chooses other loops where it does not have its default.
  std::string_view option;
  bool option_default = false;
  UpdateLoops other_loops;
  bool has_reference_ops = true;
  // TensorFlow lacks the sparse ops, so their names start with an underscore.
  bool has_own_sparse_ops = false;
  Status (*check)(const Hyperparameters<double>& settings, bool option) = nullptr;
};

// `optimizer` must outlive the registry.
void RegisterOptimizer(Registry& registry, const Optimizer& optimizer);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_OPTIMIZERS_OPTIMIZER_H_
