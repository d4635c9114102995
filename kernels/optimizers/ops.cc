// Every optimizer: its rule for one weight, and a row of the table that makes ops of it.
// In a rule, `h` has the hyperparameters and `g` is the gradient.
#include "kernels/optimizers/ops.h"

#include <algorithm>
#include <cmath>
#include <complex>

#include "kernels/optimizers/optimizer.h"

namespace thaw::impl {
namespace {

// Moves a running average towards `value`.
template <typename T>
void Decay(T& average, T value, T rate) {
  average += (value - average) * (T{1} - rate);
}

constexpr auto kGradientDescent = []<typename T>(const Hyperparameters<T>& h, T g, T& var) {
  var -= g * h.lr;
};

template <bool kNesterov>
constexpr auto kMomentum = []<typename T>(const Hyperparameters<T>& h, T g, T& var, T& accum) {
  accum = accum * h.momentum + g;
  var -= kNesterov ? g * h.lr + accum * h.momentum * h.lr : accum * h.lr;
};

template <bool kNesterov>
constexpr auto kKerasMomentum = []<typename T>(const Hyperparameters<T>& h, T g, T& var, T& accum) {
  accum = accum * h.momentum - g * h.lr;
  var += kNesterov ? accum * h.momentum - g * h.lr : accum;
};

template <bool kUpdatesSlot>
constexpr auto kAdagrad = []<typename T>(const Hyperparameters<T>& h, T g, T& var, T& accum) {
  if (kUpdatesSlot) accum += g * g;
  var -= g * h.lr / (std::sqrt(accum) + h.epsilon);
};

constexpr auto kAdadelta = []<typename T>(const Hyperparameters<T>& h, T g, T& var, T& accum,
                                          T& accum_update) {
  accum = accum * h.rho + g * g * (T{1} - h.rho);
  const T update = std::sqrt(accum_update + h.epsilon) / std::sqrt(accum + h.epsilon) * g;
  var -= update * h.lr;
  accum_update = accum_update * h.rho + update * update * (T{1} - h.rho);
};

// The learning rate, corrected for averages that started at zero.
template <typename T>
T AdamRate(const Hyperparameters<T>& h) {
  return h.lr * std::sqrt(T{1} - h.beta2_power) / (T{1} - h.beta1_power);
}

template <bool kNesterov>
constexpr auto kAdam = []<typename T>(const Hyperparameters<T>& h, T g, T& var, T& m, T& v) {
  Decay(m, g, h.beta1);
  Decay(v, g * g, h.beta2);
  const T direction = kNesterov ? g * (T{1} - h.beta1) + h.beta1 * m : m;
  var -= direction * AdamRate(h) / (std::sqrt(v) + h.epsilon);
};

constexpr auto kAmsgrad = []<typename T>(const Hyperparameters<T>& h, T g, T& var, T& m, T& v,
                                         T& vhat) {
  Decay(m, g, h.beta1);
  Decay(v, g * g, h.beta2);
  vhat = std::max(vhat, v);
  var -= m * AdamRate(h) / (std::sqrt(vhat) + h.epsilon);
};

constexpr auto kAdaMax = []<typename T>(const Hyperparameters<T>& h, T g, T& var, T& m, T& v) {
  Decay(m, g, h.beta1);
  v = std::max(h.beta2 * v, std::abs(g));
  var -= h.lr / (T{1} - h.beta1_power) * (m / (v + h.epsilon));
};

constexpr auto kRmsProp = []<typename T>(const Hyperparameters<T>& h, T g, T& var, T& ms, T& mom) {
  Decay(ms, g * g, h.rho);
  mom = mom * h.momentum + g * h.lr / std::sqrt(ms + h.epsilon);
  var -= mom;
};

constexpr auto kCenteredRmsProp = []<typename T>(const Hyperparameters<T>& h, T g, T& var, T& mg,
                                                 T& ms, T& mom) {
  Decay(ms, g * g, h.rho);
  Decay(mg, g, h.rho);
  mom = mom * h.momentum + g * h.lr / std::sqrt(ms - mg * mg + h.epsilon);
  var -= mom;
};

// With `kScaled`, the slot `linear` is kept multiplied by the learning rate, which may then be 0.
template <bool kScaled>
constexpr auto kFtrl =
    []<typename T>(const Hyperparameters<T>& h, T g, T& var, T& accum, T& linear) {
      const auto power = [&](T x) {
        return h.lr_power == T{-0.5} ? std::sqrt(x) : std::pow(x, -h.lr_power);
      };
      const T scale = kScaled ? h.lr : T{1};
      const T divisor = kScaled ? T{1} : h.lr;
      const T before = power(accum);
      accum += g * g;
      const T after = power(accum);
      linear += (g + 2 * h.l2_shrinkage * var) * scale - (after - before) / divisor * var;
      const T l1 = h.l1 * scale;
      const T quadratic = after / divisor + 2 * h.l2 * scale;
      var = std::abs(linear) > l1 ? (std::copysign(l1, linear) - linear) / quadratic : T{0};
    };

Status CheckFtrl(const Hyperparameters<double>& h, bool is_scaled) {
  THAW_REQUIRE(h.lr > 0 || (is_scaled && h.lr == 0), "lr must be positive, but is ", h.lr);
  THAW_REQUIRE(h.l1 >= 0 && h.l2 >= 0 && h.l2_shrinkage >= 0,
               "l1, l2 and l2_shrinkage must not be negative, but are ", h.l1, ", ", h.l2, " and ",
               h.l2_shrinkage);
  THAW_REQUIRE(h.lr_power <= 0, "lr_power must not be positive, but is ", h.lr_power);
  return OkStatus();
}

constexpr Optimizer AdagradTaking(std::string_view name, std::string_view inputs) {
  return {.name = name,
          .variables = "var accum",
          .inputs = inputs,
          .loops = kLoops<kAdagrad<true>>,
          .option = "update_slots",
          .option_default = true,
          .other_loops = kLoops<kAdagrad<false>>};
}

constexpr Optimizer FtrlTaking(std::string_view name, std::string_view inputs) {
  return {.name = name,
          .variables = "var accum linear",
          .inputs = inputs,
          .loops = kRealLoops<kFtrl<false>>,
          .option = "multiply_linear_by_lr",
          .other_loops = kRealLoops<kFtrl<true>>,
          .check = CheckFtrl};
}

constexpr Optimizer kOptimizers[] = {
    {.name = "GradientDescent",
     .variables = "var",
     .inputs = "alpha delta indices",
     .loops = kLoops<kGradientDescent>,
     .has_own_sparse_ops = true},
    {.name = "Momentum",
     .variables = "var accum",
     .inputs = "lr grad indices momentum",
     .loops = kLoops<kMomentum<false>>,
     .option = "use_nesterov",
     .other_loops = kLoops<kMomentum<true>>},
    {.name = "KerasMomentum",
     .variables = "var accum",
     .inputs = "lr grad indices momentum",
     .loops = kLoops<kKerasMomentum<false>>,
     .option = "use_nesterov",
     .other_loops = kLoops<kKerasMomentum<true>>,
     .has_reference_ops = false},
    AdagradTaking("Adagrad", "lr grad indices"),
    AdagradTaking("AdagradV2", "lr epsilon grad indices"),
    {.name = "Adadelta",
     .variables = "var accum accum_update",
     .inputs = "lr rho epsilon grad indices",
     .loops = kLoops<kAdadelta>},
    {.name = "Adam",
     .variables = "var m v",
     .inputs = "beta1_power beta2_power lr beta1 beta2 epsilon grad indices",
     .loops = kLoops<kAdam<false>>,
     .option = "use_nesterov",
     .other_loops = kLoops<kAdam<true>>,
     .has_own_sparse_ops = true},
    {.name = "AdamWithAmsgrad",
     .variables = "var m v vhat",
     .inputs = "beta1_power beta2_power lr beta1 beta2 epsilon grad",
     .loops = kRealLoops<kAmsgrad>,
     .has_reference_ops = false},
    {.name = "AdaMax",
     .variables = "var m v",
     .inputs = "beta1_power lr beta1 beta2 epsilon grad",
     .loops = kRealLoops<kAdaMax>},
    {.name = "RMSProp",
     .variables = "var ms mom",
     .inputs = "lr rho momentum epsilon grad indices",
     .loops = kLoops<kRmsProp>},
    {.name = "CenteredRMSProp",
     .variables = "var mg ms mom",
     .inputs = "lr rho momentum epsilon grad indices",
     .loops = kLoops<kCenteredRmsProp>},
    FtrlTaking("Ftrl", "grad indices lr l1 l2 lr_power"),
    FtrlTaking("FtrlV2", "grad indices lr l1 l2 l2_shrinkage lr_power"),
};

}  // namespace

void RegisterOptimizerOps(Registry& registry) {
  for (const Optimizer& optimizer : kOptimizers) RegisterOptimizer(registry, optimizer);
}

}  // namespace thaw::impl
