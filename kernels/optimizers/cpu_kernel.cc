// An optimizer's step on the CPU: a vectorised loop for each rule.
#include <algorithm>
#include <array>
#include <utility>

#include "core/op.h"
#include "kernels/array/index_check.h"
#include "kernels/optimizers/optimizer.h"

namespace thaw::impl {
namespace {

template <typename T>
using UpdateLoop = void (*)(Hyperparameters<T> settings, int64_t count, const T* grad, T* var,
                            T* slot1, T* slot2, T* slot3);

template <WeightRule kRule, typename T>
[[gnu::flatten]] void RunUpdateRule(const Hyperparameters<T> settings, int64_t count,
                                    const T* __restrict grad, T* __restrict var,
                                    T* __restrict slot1, T* __restrict slot2, T* __restrict slot3) {
  constexpr int kSlots = SlotCount(kRule);
  for (int64_t i = 0; i < count; ++i) {
    T x[kMostOptimizerVariables] = {var[i]};
    if constexpr (kSlots >= 1) x[1] = slot1[i];
    if constexpr (kSlots >= 2) x[2] = slot2[i];
    if constexpr (kSlots >= 3) x[3] = slot3[i];
    ApplyWeightRule(kRule, settings, grad[i], x);
    var[i] = x[0];
    if constexpr (kSlots >= 1) slot1[i] = x[1];
    if constexpr (kSlots >= 2) slot2[i] = x[2];
    if constexpr (kSlots >= 3) slot3[i] = x[3];
  }
}

template <typename T>
UpdateLoop<T> LoopOfRule(WeightRule rule) {
  static constexpr auto kLoops = []<size_t... kRules>(std::index_sequence<kRules...>) {
    return std::array{&RunUpdateRule<static_cast<WeightRule>(kRules), T>...};
  }
  (std::make_index_sequence<kWeightRuleCount>());
  return kLoops[static_cast<size_t>(rule)];
}

template <typename T>
T ScalarOrZero(const Tensor* scalar) {
  T value{};
  if (scalar != nullptr)
    ConvertElements(scalar->dtype(), scalar->data<void>(), kDTypeOf<T>, &value, 1);
  return value;
}

// Applies one step to runs of elements, computing in T. Other dtypes convert a block at a time.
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

}  // namespace

template <typename T>
Status CpuOptimizerKernel::ApplyAs(const Step& step, ThreadPool& pool) {
  const Tensor& var = *step.variables[0];
  const OptimizerStep<T> runs{LoopOfRule<T>(step.rule), step.settings.Map(ScalarOrZero<T>),
                              step.grad, step.variables};
  if (step.indices == nullptr) {
    pool.ParallelFor(var.size(), step.variables.size(),
                     [&](int64_t begin, int64_t end) { runs.Apply(begin, begin, end - begin); });
    return OkStatus();
  }
  const Indices rows(step.indices->Clone());
  THAW_RETURN_IF_ERROR(CheckIndexRange(rows, var.dim(0), "indices", {rows.size()}));
  const int64_t row_size = var.shape().Product(1, var.rank());
  // In order, as a row may come twice.
  for (int64_t i = 0; i < rows.size(); ++i) runs.Apply(rows[i] * row_size, i * row_size, row_size);
  return OkStatus();
}

Status CpuOptimizerKernel::Apply(KernelContext& context, const Step& step) const {
  if (IsFtrl(step.rule)) {
    THAW_RETURN_IF_ERROR(CheckHyperparameters(step.rule, step.settings.Map(ScalarOrZero<double>)));
  }
  const DType dtype = step.grad.dtype();
  if (kComplexes.contains(dtype)) return ApplyAs<Complex128>(step, context.pool());
  return WidenHalves(dtype) == DType::kFloat ? ApplyAs<float>(step, context.pool())
                                             : ApplyAs<double>(step, context.pool());
}

}  // namespace thaw::impl
