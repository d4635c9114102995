// One launch makes a whole step of any optimizer, and reads its settings on the device.
#include "kernels/cuda/launch/device_code.h"
#include "kernels/cuda/state/family.h"
#include "kernels/cuda/state/optimizer_args.h"

namespace thaw::impl::gpu {
namespace {

// A step's settings, and the way to its variables.
template <typename T>
class Stepper {
 public:
  using Weight = T[kMostOptimizerVariables];

  THAW_DEVICE explicit Stepper(const OptimizerArgs& args)
      : args_(args),
        slots_(SlotCount(args.rule)),
        settings_(args.settings.Map([&](const void* scalar) {
          return scalar != nullptr ? Load<T>(scalar, args.dtype, 0) : T{0};
        })) {}

  // Every thread finds the same, so with bad settings none writes.
  THAW_DEVICE bool Check(int64_t thread) const {
    if (!IsFtrl(args_.rule) ||
        (weight_rules::HasFtrlRate(settings_, args_.rule) &&
         weight_rules::HasFtrlPenalties(settings_) && weight_rules::HasFtrlPower(settings_))) {
      return true;
    }
    if (thread == 0) Raise(args_.bad_settings);
    return false;
  }

  THAW_DEVICE T Gradient(int64_t i) const { return Load<T>(args_.grad, args_.dtype, i); }

  THAW_DEVICE void Read(int64_t i, Weight& x) const {
#pragma unroll
    for (int k = 0; k < kMostOptimizerVariables; ++k) {
      if (k <= slots_) x[k] = Load<T>(args_.variables[k], args_.dtype, i);
    }
  }

  THAW_DEVICE void Update(int64_t i, T gradient, Weight& x) const {
    ApplyWeightRule(args_.rule, settings_, gradient, x);
#pragma unroll
    for (int k = 0; k < kMostOptimizerVariables; ++k) {
      if (k <= slots_) Store(args_.variables[k], args_.dtype, i, x[k]);
    }
  }

 private:
  const OptimizerArgs& args_;
  int slots_;
  Hyperparameters<T> settings_;
};

// A thread takes weights that lie `threads` apart, so that each access of a warp is contiguous. It
// reads them all first, as one weight's few bytes in flight would not keep the memory busy.
template <typename T>
struct UpdateWeights {
  static constexpr int kEach = 16 / sizeof(T);

  THAW_DEVICE void operator()(int64_t thread) const {
    const Stepper<T> stepper(args);
    if (!stepper.Check(thread)) return;
    T gradients[kEach] = {};
    typename Stepper<T>::Weight weights[kEach] = {};
#pragma unroll
    for (int k = 0; k < kEach; ++k) {
      const int64_t i = thread + k * threads;
      if (i >= args.count) break;
      gradients[k] = stepper.Gradient(i);
      stepper.Read(i, weights[k]);
    }
#pragma unroll
    for (int k = 0; k < kEach; ++k) {
      const int64_t i = thread + k * threads;
      if (i < args.count) stepper.Update(i, gradients[k], weights[k]);
    }
  }

  OptimizerArgs args;
  int64_t threads;
};

// The threads of a row's first mention make all its steps, in the order of the indices. Each step
// goes through memory, which rounds halves as on the CPU.
template <typename T>
struct UpdateRowsOfWeights {
  THAW_DEVICE void operator()(int64_t thread) const {
    const Stepper<T> stepper(args.step);
    if (!stepper.Check(thread) || thread >= args.step.count) return;
    if (*args.guard.earliest <= args.guard.ticket) return;
    const auto& [rows, positions, count] = args.sorted;
    int64_t place = thread;
    const int64_t column = args.width.Peel(place);
    const int64_t row = rows[place];
    if (place > 0 && rows[place - 1] == row) return;
    const int64_t i = row * args.width.value() + column;
    for (; place < count && rows[place] == row; ++place) {
      const int64_t position = positions != nullptr ? positions[place] : place;
      typename Stepper<T>::Weight weight = {};
      stepper.Read(i, weight);
      stepper.Update(i, stepper.Gradient(position * args.width.value() + column), weight);
    }
  }

  SparseOptimizerArgs args;
};

// Both launch a thread even for no weights, to check the settings.
void StepDensely(const OptimizerArgs& args, Queue& queue) {
  ForComputeType<kWideFloats>(args.dtype, queue, [&]<typename T>() {
    const int64_t threads = (args.count / (UpdateWeights<T>::kEach * kWarpSize) + 1) * kWarpSize;
    queue.ForEach(threads, UpdateWeights<T>{args, threads});
  });
}

void StepSparsely(const SparseOptimizerArgs& args, Queue& queue) {
  ForComputeType<kWideFloats>(args.step.dtype, queue, [&]<typename T>() {
    queue.ForEach(args.step.count + 1, UpdateRowsOfWeights<T>{args});
  });
}

}  // namespace

void AddOptimizerRoutines(RoutineTable& table) {
  table.Add(StepDensely);
  table.Add(StepSparsely);
}

}  // namespace thaw::impl::gpu
