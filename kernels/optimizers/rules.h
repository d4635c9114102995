// What each optimizer does to one weight. GPUs compile this too, so it includes nothing of thaw's.
// In a rule, `h` has the hyperparameters and `g` is the gradient.
#ifndef THAW_KERNELS_OPTIMIZERS_RULES_H_
#define THAW_KERNELS_OPTIMIZERS_RULES_H_

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <type_traits>

#ifndef __CUDACC__
#include <complex>
#endif

namespace thaw::impl {

// The scalar inputs of every optimizer, by their names. Those that an op lacks are zero.
template <typename T>
struct Hyperparameters {
  template <typename Function>
  constexpr auto Map(Function f) const {
    return Hyperparameters<decltype(f(lr))>{f(lr),    f(rho),   f(momentum),     f(epsilon),
                                            f(beta1), f(beta2), f(beta1_power),  f(beta2_power),
                                            f(l1),    f(l2),    f(l2_shrinkage), f(lr_power)};
  }

  T lr{}, rho{}, momentum{}, epsilon{};
  T beta1{}, beta2{}, beta1_power{}, beta2_power{};
  T l1{}, l2{}, l2_shrinkage{}, lr_power{};
};

// The weights, and up to three slots that remember earlier steps.
inline constexpr int kMostOptimizerVariables = 4;

enum class WeightRule : uint8_t {
  kGradientDescent,
  kMomentum,
  kNesterovMomentum,
  kKerasMomentum,
  kNesterovKerasMomentum,
  kAdagrad,
  kFixedAdagrad,  // Leaves its slot as it is.
  kAdadelta,
  kAdam,
  kNesterovAdam,
  kRmsProp,
  kCenteredRmsProp,
  // The rest compare numbers, and so have no meaning for complex ones.
  kAmsgrad,
  kAdaMax,
  kFtrl,
  kScaledFtrl,  // The slot `linear` is kept multiplied by the learning rate, which may then be 0.
};

inline constexpr int kWeightRuleCount = static_cast<int>(WeightRule::kScaledFtrl) + 1;

constexpr bool ComparesNumbers(WeightRule rule) { return rule >= WeightRule::kAmsgrad; }
constexpr bool IsFtrl(WeightRule rule) { return rule >= WeightRule::kFtrl; }

constexpr int SlotCount(WeightRule rule) {
  using enum WeightRule;
  if (rule == kGradientDescent) return 0;
  if (rule <= kFixedAdagrad) return 1;
  return rule == kCenteredRmsProp || rule == kAmsgrad ? 3 : 2;
}

namespace weight_rules {

template <typename T>
constexpr bool HasFtrlRate(const Hyperparameters<T>& h, WeightRule rule) {
  return h.lr > 0 || (rule == WeightRule::kScaledFtrl && h.lr == 0);
}

template <typename T>
constexpr bool HasFtrlPenalties(const Hyperparameters<T>& h) {
  return h.l1 >= 0 && h.l2 >= 0 && h.l2_shrinkage >= 0;
}

template <typename T>
constexpr bool HasFtrlPower(const Hyperparameters<T>& h) {
  return h.lr_power <= 0;
}

// Moves a running average towards `value`.
template <typename T>
constexpr void Decay(T& average, T value, T rate) {
  average += (value - average) * (T{1} - rate);
}

template <typename T>
constexpr void Momentum(bool nesterov, const Hyperparameters<T>& h, T g, T& var, T& accum) {
  accum = accum * h.momentum + g;
  var -= nesterov ? g * h.lr + accum * h.momentum * h.lr : accum * h.lr;
}

template <typename T>
constexpr void KerasMomentum(bool nesterov, const Hyperparameters<T>& h, T g, T& var, T& accum) {
  accum = accum * h.momentum - g * h.lr;
  var += nesterov ? accum * h.momentum - g * h.lr : accum;
}

template <typename T>
constexpr void Adagrad(bool updates_slot, const Hyperparameters<T>& h, T g, T& var, T& accum) {
  if (updates_slot) accum += g * g;
  var -= g * h.lr / (std::sqrt(accum) + h.epsilon);
}

template <typename T>
constexpr void Adadelta(const Hyperparameters<T>& h, T g, T& var, T& accum, T& accum_update) {
  accum = accum * h.rho + g * g * (T{1} - h.rho);
  const T update = std::sqrt(accum_update + h.epsilon) / std::sqrt(accum + h.epsilon) * g;
  var -= update * h.lr;
  accum_update = accum_update * h.rho + update * update * (T{1} - h.rho);
}

// The learning rate, corrected for averages that started at zero.
template <typename T>
constexpr T AdamRate(const Hyperparameters<T>& h) {
  return h.lr * std::sqrt(T{1} - h.beta2_power) / (T{1} - h.beta1_power);
}

template <typename T>
constexpr void Adam(bool nesterov, const Hyperparameters<T>& h, T g, T& var, T& m, T& v) {
  Decay(m, g, h.beta1);
  Decay(v, g * g, h.beta2);
  const T direction = nesterov ? g * (T{1} - h.beta1) + h.beta1 * m : m;
  var -= direction * AdamRate(h) / (std::sqrt(v) + h.epsilon);
}

template <typename T>
constexpr void RmsProp(const Hyperparameters<T>& h, T g, T& var, T& ms, T& mom) {
  Decay(ms, g * g, h.rho);
  mom = mom * h.momentum + g * h.lr / std::sqrt(ms + h.epsilon);
  var -= mom;
}

template <typename T>
constexpr void CenteredRmsProp(const Hyperparameters<T>& h, T g, T& var, T& mg, T& ms, T& mom) {
  Decay(ms, g * g, h.rho);
  Decay(mg, g, h.rho);
  mom = mom * h.momentum + g * h.lr / std::sqrt(ms - mg * mg + h.epsilon);
  var -= mom;
}

template <typename T>
constexpr void Amsgrad(const Hyperparameters<T>& h, T g, T& var, T& m, T& v, T& vhat) {
  Decay(m, g, h.beta1);
  Decay(v, g * g, h.beta2);
  vhat = std::max(vhat, v);
  var -= m * AdamRate(h) / (std::sqrt(vhat) + h.epsilon);
}

template <typename T>
constexpr void AdaMax(const Hyperparameters<T>& h, T g, T& var, T& m, T& v) {
  Decay(m, g, h.beta1);
  v = std::max(h.beta2 * v, std::abs(g));
  var -= h.lr / (T{1} - h.beta1_power) * (m / (v + h.epsilon));
}

template <typename T>
constexpr T FtrlPower(const Hyperparameters<T>& h, T x) {
  return h.lr_power == T{-0.5} ? std::sqrt(x) : std::pow(x, -h.lr_power);
}

template <typename T>
constexpr void Ftrl(bool scaled, const Hyperparameters<T>& h, T g, T& var, T& accum, T& linear) {
  const T scale = scaled ? h.lr : T{1};
  const T divisor = scaled ? T{1} : h.lr;
  const T before = FtrlPower(h, accum);
  accum += g * g;
  const T after = FtrlPower(h, accum);
  linear += (g + 2 * h.l2_shrinkage * var) * scale - (after - before) / divisor * var;
  const T l1 = h.l1 * scale;
  const T quadratic = after / divisor + 2 * h.l2 * scale;
  var = std::abs(linear) > l1 ? (std::copysign(l1, linear) - linear) / quadratic : T{0};
}

}  // namespace weight_rules

// `x` has the weight, and then its slots.
template <typename T>
constexpr void ApplyWeightRule(WeightRule rule, const Hyperparameters<T>& h, T g,
                               T (&x)[kMostOptimizerVariables]) {
  using enum WeightRule;
  namespace rules = weight_rules;
  if (rule == kGradientDescent) {
    x[0] -= g * h.lr;
  } else if (rule == kAdam || rule == kNesterovAdam) {
    rules::Adam(rule == kNesterovAdam, h, g, x[0], x[1], x[2]);
  } else if (rule == kMomentum || rule == kNesterovMomentum) {
    rules::Momentum(rule == kNesterovMomentum, h, g, x[0], x[1]);
  } else if (rule == kKerasMomentum || rule == kNesterovKerasMomentum) {
    rules::KerasMomentum(rule == kNesterovKerasMomentum, h, g, x[0], x[1]);
  } else if (rule == kAdagrad || rule == kFixedAdagrad) {
    rules::Adagrad(rule == kAdagrad, h, g, x[0], x[1]);
  } else if (rule == kAdadelta) {
    rules::Adadelta(h, g, x[0], x[1], x[2]);
  } else if (rule == kRmsProp) {
    rules::RmsProp(h, g, x[0], x[1], x[2]);
  } else if (rule == kCenteredRmsProp) {
    rules::CenteredRmsProp(h, g, x[0], x[1], x[2], x[3]);
  } else if constexpr (std::is_floating_point_v<T>) {
    if (rule == kAmsgrad) rules::Amsgrad(h, g, x[0], x[1], x[2], x[3]);
    if (rule == kAdaMax) rules::AdaMax(h, g, x[0], x[1], x[2]);
    if (IsFtrl(rule)) rules::Ftrl(rule == kScaledFtrl, h, g, x[0], x[1], x[2]);
  }
}

}  // namespace thaw::impl

#endif  // THAW_KERNELS_OPTIMIZERS_RULES_H_
