#include "tools/plugin_checks.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "api/internal/extensions.h"
#include "api/internal/kernel_guard.h"
#include "core/convert.h"
#include "tools/plugin_differences.h"

namespace thaw::impl {
namespace {

using Verdict = CheckResult::Verdict;

// As floats these are NaN and a huge number, and as bools true and false.
constexpr uint8_t kPoisons[] = {0xFF, 0x7A};

std::string_view BytesAt(const Tensor& tensor, int64_t element) {
  if (tensor.dtype() == DType::kString) return tensor.data<std::string>()[element];
  return {tensor.data<char>() + element * SizeOf(tensor.dtype()), SizeOf(tensor.dtype())};
}

std::string ValueAt(const Tensor& tensor, int64_t element) {
  if (tensor.dtype() == DType::kString) return Cat("'", BytesAt(tensor, element), "'");
  const auto value = Convert(tensor.View(element, {}), DType::kComplex128).scalar<Complex128>();
  return value.imag() == 0 ? Cat(value.real()) : Cat(value.real(), " + ", value.imag(), "i");
}

// Floats may differ by what another order of summing explains. The error starts with a verb.
Status CompareTensors(const Tensor& found, const Tensor& expected) {
  THAW_REQUIRE(found.shape() == expected.shape(), "is ", found, ", not ", expected);
  const DType dtype = found.dtype();
  if (kHandles.contains(dtype)) return OkStatus();
  const bool is_inexact = (kFloats | kComplexes).contains(dtype);
  const bool is_double = dtype == DType::kDouble || dtype == DType::kComplex128;
  const double tolerance = kHalves.contains(dtype) ? 2e-2 : is_double ? 1e-9 : 1e-4;
  const Tensor ours = is_inexact ? Convert(found, DType::kComplex128) : Tensor();
  const Tensor theirs = is_inexact ? Convert(expected, DType::kComplex128) : Tensor();
  double largest = 0;
  for (const Complex128& value : theirs.values<Complex128>()) {
    if (std::isfinite(std::abs(value))) largest = std::max(largest, std::abs(value));
  }
  for (int64_t i = 0; i < found.size(); ++i) {
    if (BytesAt(found, i) == BytesAt(expected, i)) continue;
    if (is_inexact) {
      const Complex128 a = ours.data<Complex128>()[i];
      const Complex128 b = theirs.data<Complex128>()[i];
      if (std::isnan(std::abs(a)) && std::isnan(std::abs(b))) continue;
      if (std::abs(a - b) <= tolerance * std::clamp(std::abs(b), largest / 10, largest)) continue;
    }
    return InvalidArgument("is ", ValueAt(found, i), " at ", PositionOf(i, found.shape()), ", not ",
                           ValueAt(expected, i));
  }
  return OkStatus();
}

// `runs` are one result under each of kPoisons.
Status FindUnwritten(const Tensor* const (&runs)[2]) {
  if (!kPlain.contains(runs[0]->dtype()) || runs[0]->shape() != runs[1]->shape()) return OkStatus();
  const auto is_poison = [&](int run, int64_t element) {
    const uint8_t byte = runs[run]->dtype() == DType::kBool ? kPoisons[run] & 1 : kPoisons[run];
    return BytesAt(*runs[run], element).find_first_not_of(static_cast<char>(byte)) ==
           std::string_view::npos;
  };
  int64_t count = 0;
  int64_t first = 0;
  for (int64_t i = runs[0]->size(); i-- > 0;) {
    if (!is_poison(0, i) || !is_poison(1, i)) continue;
    ++count;
    first = i;
  }
  THAW_REQUIRE(count == 0, "has ", count, " of ", Count(runs[0]->size(), "element"),
               " left unwritten, the first at ", PositionOf(first, runs[0]->shape()));
  return OkStatus();
}

const KernelDef* KernelFor(const Registry& registry, const OpTrial& trial,
                           std::string_view device) {
  return registry.FindKernel(trial.call.op->name, device, trial.call.attrs).kernel;
}

std::string FirstGpus(const CheckBench& bench, const OpTrial& trial) {
  return KernelFor(*bench.registry, trial, kCpu) != nullptr ? "none" : bench.gpus;
}

class TrialChecker {
 public:
  TrialChecker(const CheckBench& bench, const OpTrial& trial)
      : bench_(bench), trial_(trial), options_{.gpus = FirstGpus(bench, trial)} {}

  TrialReport Check(bool checks_gradient) && {
    const bool has_cpu = KernelFor(*bench_.registry, trial_, kCpu) != nullptr;
    const bool has_gpu = bench_.gpus != "none" && KernelFor(*bench_.registry, trial_, kGpu);
    if (!has_gpu && KernelFor(*bench_.cuda_registry, trial_, kGpu) != nullptr) {
      Note("its CUDA kernel was not run, as there is no GPU");
    }
    if (!has_cpu && !has_gpu) return std::move(report_);

    const std::string place = has_cpu ? "the CPU" : bench_.gpu_name;
    StatusOr<Outcome> forward = RunCarefully(options_);
    if (!Record(Cat("on ", place, " it runs, and writes all of its outputs"), forward.status())) {
      return std::move(report_);
    }
    if (trial_.call.op->Is(kStateful)) {
      Note("it is stateful, so its results are compared with nothing");
      if (has_cpu && has_gpu) {
        Record(Cat("on ", bench_.gpu_name, " too"), RunCarefully({.gpus = bench_.gpus}).status());
      }
      return std::move(report_);
    }

    Record("constant inputs give the same",
           Compare({.gpus = options_.gpus, .has_constant_inputs = true}, *forward));
    const KernelDef* builtin = KernelFor(*BuiltinRegistry().value(), trial_, kCpu);
    if (builtin != nullptr && !KernelFor(*bench_.registry, trial_, kCpu)->source.empty()) {
      Record("thaw's own kernel gives the same", Compare({.is_without_plugins = true}, *forward));
    }
    std::optional<Outcome> backward;
    if (checks_gradient) backward = CheckGradient(*forward);
    if (has_cpu && has_gpu) {
      ProbeOptions on_gpu = backward ? options_ : ProbeOptions();
      on_gpu.gpus = bench_.gpus;
      Record(Cat(bench_.gpu_name, " gives the same", backward ? ", and the same gradient" : ""),
             Compare(on_gpu, backward ? *backward : *forward));
    }
    return std::move(report_);
  }

 private:
  struct Outcome {
    OpProbe probe;
    std::vector<Tensor> results;
  };

  void Note(std::string text) { report_.results.push_back({Verdict::kNote, std::move(text)}); }

  bool Record(std::string claim, const Status& status) {
    if (!status.ok()) claim = Cat(claim, ": ", MessageOf(status));
    report_.results.push_back(
        {status.ok() ? Verdict::kPassed : Verdict::kFailed, std::move(claim)});
    return status.ok();
  }

  // Twice, with fresh memory full of different bytes.
  StatusOr<Outcome> RunCarefully(const ProbeOptions& options) const {
    THAW_ASSIGN_OR_RETURN(OpProbe probe, OpProbe::Open(trial_, options));
    std::vector<Tensor> runs[2];
    for (const int run : {0, 1}) {
      std::vector<Tensor> inputs = trial_.inputs;
      for (Tensor& input : inputs) input = input.Clone();
      const PoisonScope poison(kPoisons[run]);
      THAW_ASSIGN_OR_RETURN(runs[run], probe.Run(inputs));
      for (int i = 0; i < std::ssize(inputs); ++i) {
        THAW_REQUIRE(CompareTensors(inputs[i], trial_.inputs[i]).ok(), "it wrote to its input ",
                     InputLabel(trial_.call, i));
      }
    }
    THAW_REQUIRE(options.gpus == "none" || probe.DevicesByOp()[trial_.call.op->name] != "CPU:0",
                 "it was not placed on the GPU");
    for (size_t i = 0; i < runs[0].size(); ++i) {
      const Status unwritten = FindUnwritten({&runs[0][i], &runs[1][i]});
      THAW_REQUIRE(unwritten.ok(), probe.NameOfResult(i), " ", MessageOf(unwritten));
      if (trial_.call.op->Is(kStateful)) continue;
      const Status same = CompareTensors(runs[0][i], runs[1][i]);
      THAW_REQUIRE(
          same.ok(), probe.NameOfResult(i),
          " differs between two runs, so it uses uninitialised memory, or the op should be "
          "stateful: it ",
          MessageOf(same));
    }
    return Outcome{std::move(probe), std::move(runs[0])};
  }

  Status Compare(const ProbeOptions& options, const Outcome& expected) const {
    THAW_ASSIGN_OR_RETURN(const Outcome found, RunCarefully(options));
    for (size_t i = 0; i < found.results.size(); ++i) {
      const Status same = CompareTensors(found.results[i], expected.results[i]);
      THAW_REQUIRE(same.ok(), found.probe.NameOfResult(i), " ", MessageOf(same));
    }
    return OkStatus();
  }

  static bool IsAllZero(const Tensor& tensor) {
    const Tensor wide = Convert(tensor, DType::kDouble);
    return std::ranges::all_of(wide.values<double>(), [](double value) { return value == 0; });
  }

  // Returns the run with the gradients, where there is one.
  std::optional<Outcome> CheckGradient(const Outcome& forward) {
    const OpCall& call = trial_.call;
    const auto is_float = [](DType dtype) { return kFloats.contains(dtype); };
    if (std::ranges::none_of(call.input_types, is_float) ||
        std::ranges::none_of(call.output_types, is_float)) {
      return std::nullopt;
    }
    if (call.op->gradient == nullptr) {
      Note("it has no gradient");
      return std::nullopt;
    }
    std::minstd_rand random(2);
    for (const Tensor& output : forward.results) {
      options_.output_gradients.push_back(is_float(output.dtype())
                                              ? RandomTensor(output.dtype(), output.shape(), random)
                                              : Tensor());
    }
    StatusOr<Outcome> backward = RunCarefully(options_);
    if (!backward.ok()) {
      Record("its gradient runs", backward.status());
      return std::nullopt;
    }
    for (const auto& [op, device] : backward->probe.DevicesByOp()) {
      if (op != call.op->name) report_.gradient_ops.insert(op);
    }
    HoldAgainstDifferences(forward, *backward);
    return *std::move(backward);
  }

  void HoldAgainstDifferences(const Outcome& forward, const Outcome& backward) {
    const OpCall& call = trial_.call;
    const std::vector<OpProbe::Gradient>& paths = backward.probe.gradients();
    const size_t first = call.output_types.size();
    std::set<int> heeded_outputs;
    std::set<int> reached_inputs;
    for (size_t i = 0; i < paths.size(); ++i) {
      if (!IsAllZero(backward.results[first + i])) heeded_outputs.insert(paths[i].output);
      reached_inputs.insert(paths[i].input);
    }
    // An op may well return what its gradient op needs, and ignore the gradients of that.
    const auto is_ignored = [&](int output) {
      return !heeded_outputs.empty() && !heeded_outputs.contains(output);
    };
    Status status;
    bool has_compared = false;
    for (size_t i = 0; i < paths.size() && status.ok(); ++i) {
      const auto [output, input] = paths[i];
      if (is_ignored(output) || !kWideFloats.contains(call.input_types[input]) ||
          !kWideFloats.contains(call.output_types[output])) {
        continue;
      }
      has_compared = true;
      status =
          CompareWithDifferences(trial_, forward.probe, paths[i], options_.output_gradients[output],
                                 backward.results[first + i]);
      if (!status.ok()) {
        status = InvalidArgument(backward.probe.NameOfResult(first + i), " ", MessageOf(status));
      }
    }
    if (has_compared) {
      Record("its gradient agrees with finite differences", status);
    } else if (!paths.empty()) {
      Note("its dtypes are too coarse for finite differences");
    }
    for (int output = 0; output < std::ssize(call.output_types); ++output) {
      if (!kFloats.contains(call.output_types[output]) || !is_ignored(output)) continue;
      Note(Cat("no gradient flows back from output ", OutputLabel(call, output)));
    }
    for (int input = 0; input < std::ssize(call.input_types); ++input) {
      if (!kFloats.contains(call.input_types[input]) || reached_inputs.contains(input)) continue;
      Note(Cat("input ", InputLabel(call, input), " gets no gradient"));
    }
  }

  const CheckBench& bench_;
  const OpTrial& trial_;
  ProbeOptions options_;  // Of the device that the other is compared with.
  TrialReport report_;
};

}  // namespace

StatusOr<std::vector<Tensor>> RunTrial(const CheckBench& bench, const OpTrial& trial) {
  THAW_ASSIGN_OR_RETURN(const OpProbe probe,
                        OpProbe::Open(trial, {.gpus = FirstGpus(bench, trial)}));
  std::vector<Tensor> inputs = trial.inputs;
  for (Tensor& input : inputs) input = input.Clone();
  return probe.Run(inputs);
}

TrialReport CheckTrial(const CheckBench& bench, const OpTrial& trial, bool checks_gradient) {
  return TrialChecker(bench, trial).Check(checks_gradient);
}

}  // namespace thaw::impl
