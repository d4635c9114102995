#include "runtime/monitoring/device_comparison.h"

#include <algorithm>
#include <cmath>

#include "core/convert.h"
#include "graph/evaluate.h"
#include "runtime/monitoring/flaws.h"

namespace thaw::impl {
namespace {

// The real numbers of a tensor, two for each complex one.
Tensor WideParts(const Tensor& tensor) {
  if (!kComplexes.contains(tensor.dtype())) return Convert(tensor, DType::kDouble);
  return Convert(tensor, DType::kComplex128).Reinterpreted(DType::kDouble, {2 * tensor.size()});
}

// The median, so that a mask of -1e9 here and there hides nothing.
double TypicalMagnitude(const Tensor& tensor) {
  const Tensor parts = WideParts(tensor);
  std::vector<double> magnitudes;
  for (const double value : parts.values<double>()) {
    if (std::isfinite(value) && value != 0) magnitudes.push_back(std::abs(value));
  }
  if (magnitudes.empty()) return 0;
  const auto middle = magnitudes.begin() + (std::ssize(magnitudes) - 1) / 2;
  std::ranges::nth_element(magnitudes, middle);
  return *middle;
}

double ToleranceOf(DType dtype) {
  if (dtype == DType::kDouble || dtype == DType::kComplex128) return 1e-9;
  return dtype == DType::kBfloat16 ? 2e-2 : dtype == DType::kHalf ? 4e-3 : 1e-4;
}

// For each element, by how many tolerances it is off. `scale` stands in for values near zero.
std::vector<double> Excesses(const Tensor& got, const Tensor& wanted, double scale) {
  std::vector<double> excesses(got.size());
  if (!kInexact.contains(got.dtype())) {
    const size_t bytes = SizeOf(got.dtype());
    for (size_t i = 0; i < got.bytes(); ++i) {
      if (got.data<char>()[i] != wanted.data<char>()[i]) excesses[i / bytes] = INFINITY;
    }
    return excesses;
  }
  const Tensor got_parts = WideParts(got);
  const Tensor wanted_parts = WideParts(wanted);
  for (int64_t i = 0; i < got_parts.size(); ++i) {
    const double a = got_parts.data<double>()[i];
    const double b = wanted_parts.data<double>()[i];
    if (a == b || (std::isnan(a) && std::isnan(b))) continue;
    const double excess = std::abs(a - b) / (ToleranceOf(got.dtype()) * (std::abs(b) + scale));
    double& worst = excesses[i / (got_parts.size() / got.size())];
    worst = std::isnan(excess) ? INFINITY : std::max(worst, excess);
  }
  return excesses;
}

}  // namespace

DeviceComparer* DeviceComparer::Of(const Session& session) {
  return dynamic_cast<DeviceComparer*>(session.watcher());
}

Status DeviceComparer::BeginRun(const Plan& plan, std::span<Tensor> slots) {
  slots_ = slots;
  loops_ = LoopCounter(plan);
  report_ = {};
  for (auto* steps : {&compared_, &skipped_, &diverged_}) steps->clear();
  return OkStatus();
}

Status DeviceComparer::Before(const Instruction& instruction) {
  inputs_.reset();
  variables_.clear();
  if (instruction.opcode != Opcode::kKernel || instruction.step->device->memory() == nullptr)
    return OkStatus();
  if (!CopyInputs(instruction)) {
    inputs_.reset();
    skipped_.insert(instruction.step);
  }
  return OkStatus();
}

// False for a node that cannot run twice: it has state other than variables, which are copied.
bool DeviceComparer::CopyInputs(const Instruction& instruction) {
  const OpCall& call = instruction.step->call;
  if (!call.op->private_input.empty()) return false;
  std::vector<Tensor>& inputs = inputs_.emplace();
  for (const Operand& operand : instruction.inputs) {
    const Tensor& input = slots_[operand.slot];
    if (!kHandles.contains(input.dtype())) {
      // A kernel that looks only at shapes may be given no elements.
      const bool is_as_it_is = input.device() != nullptr || call.op->Is(kShapeOnly);
      inputs.push_back(is_as_it_is ? input.OnHost() : input.Clone());
      continue;
    }
    const auto* variable = ObjectOf<Variable>(input);
    if (variable == nullptr || !kPlain.contains(variable->dtype())) return false;
    const auto copy = std::make_shared<Variable>(variable->kind(), variable->name(),
                                                 variable->dtype(), variable->declared_shape());
    if (const auto value = variable->ReadToHost(); value.ok())
      ThrowIfFailed(copy->Assign(value->Clone()));
    variables_.emplace_back(variable, copy);
    inputs.push_back(Tensor::Handle(input.dtype(), copy));
  }
  return !call.op->Is(kStateful) || !variables_.empty();
}

Status DeviceComparer::After(const Instruction& instruction) {
  if (!inputs_) return OkStatus();
  const Step& step = *instruction.step;
  THAW_RETURN_IF_ERROR(step.device->Synchronize());
  SessionState scratch;
  const auto wanted = Evaluator{session_.registry(), *host_, scratch}.Evaluate(step.call, *inputs_);
  (wanted.ok() ? compared_ : skipped_).insert(&step);
  if (!wanted.ok()) return OkStatus();
  for (int port = 0; port < instruction.num_outputs; ++port) {
    const int32_t slot = instruction.output + port;
    const bool is_read = std::ranges::count(instruction.releases, slot) == 0;
    const ArgSchema& output = step.call.output_arg(port);
    // cuDNN gives only the last step of this one, and the plan reads no other.
    const bool is_partial = step.call.attrs.Has("_only_h_and_last_cs") && output.name == "cs";
    if (is_read && !is_partial && !IsReserveSpace(output))
      Compare(instruction, Cat("output ", port), slots_[slot].OnHost(), (*wanted)[port]);
  }
  for (const auto& [variable, copy] : variables_) {
    if (!step.call.op->Is(kWritesState) || !variable->is_initialized() || !copy->is_initialized())
      continue;
    THAW_ASSIGN_OR_RETURN(const Tensor value, variable->ReadToHost());
    Compare(instruction, variable->Describe(), value, *copy->Read());
  }
  return OkStatus();
}

void DeviceComparer::Compare(const Instruction& instruction, const std::string& label,
                             const Tensor& got, const Tensor& wanted) {
  const Step& step = *instruction.step;
  if (!(kNumbers | DType::kBool).contains(got.dtype()) || diverged_.contains(&step)) return;
  Divergence found{.on_device = ToString(got), .on_cpu = ToString(wanted)};
  if (found.on_device == found.on_cpu) {
    double scale = kInexact.contains(got.dtype()) ? TypicalMagnitude(wanted) : 0;
    for (const Tensor& input : *inputs_) {
      // The terms of a sum may cancel, and leave little but the rounding of their order.
      constexpr double kShareOfTerm = 0.01;
      if (!kInexact.contains(input.dtype()) || input.size() <= got.size() ||
          !kInexact.contains(got.dtype()))
        continue;
      const double terms =
          static_cast<double>(input.size()) / static_cast<double>(std::max<int64_t>(got.size(), 1));
      scale = std::max(scale, kShareOfTerm * std::sqrt(terms) * TypicalMagnitude(input));
    }
    const std::vector<double> excesses = Excesses(got, wanted, scale);
    found.count = std::ranges::count_if(excesses, [](double excess) { return excess > 1; });
    if (found.count == 0) return;
    const int64_t worst = std::ranges::max_element(excesses) - excesses.begin();
    found.element = Coordinates(got.shape(), worst);
    found.on_device = ElementText(got, worst);
    found.on_cpu = ElementText(wanted, worst);
  }
  found.node = step.call.name;
  found.op = step.source_op;
  found.description = step.description;
  found.device = ToString(step.device->name());
  found.iterations = loops_.Around(instruction);
  for (const Tensor& input : *inputs_) {
    const auto* variable = ObjectOf<Variable>(input);
    found.inputs.push_back(variable != nullptr ? variable->Describe() : ToString(input));
  }
  found.output = label;
  found.type = ToString(wanted);
  diverged_.insert(&step);
  report_.divergences.push_back(std::move(found));
}

Status DeviceComparer::EndRun(Status status) {
  inputs_.reset();
  variables_.clear();
  report_.compared = std::ssize(compared_);
  for (const Step* step : skipped_) ++report_.skipped[step->source_op];
  if (report_.divergences.empty()) return status;
  return Internal(ComparisonText(report_),
                  status.ok() ? "" : "\nThen the run failed: ", MessageOf(status));
}

std::string ComparisonText(const DeviceComparison& comparison) {
  constexpr size_t kMostNames = 5;
  const auto some = [&](std::vector<std::string> names) {
    const size_t count = names.size();
    names.resize(std::min(count, kMostNames));
    return Cat(Join(names, ", "),
               count > kMostNames ? Cat(" and ", count - kMostNames, " more") : "");
  };
  std::vector<std::string> skipped;
  for (const auto& [op, count] : comparison.skipped) skipped.push_back(Cat(count, " ", op));
  const std::string not_compared = skipped.empty() ? "" : Cat("\n  skipped  ", some(skipped));
  if (comparison.divergences.empty())
    return Cat("compared ", Count(comparison.compared, "node"),
               " on a GPU with the CPU; none diverges", not_compared);

  const Divergence& first = comparison.divergences.front();
  std::string text = Cat(first.device, " first diverges from the CPU at ", first.description);
  if (!first.iterations.empty()) text += Cat("\n  loop     ", IterationsText(first.iterations));
  text += Cat("\n  where    ", first.count == 0 ? "the shape" : Count(first.count, "element"),
              " of ", first.output, ", ", first.type);
  text += Cat("\n  worst    ", first.on_device, " where the CPU gives ", first.on_cpu,
              first.element.rank() > 0 ? Cat(", at ", first.element) : "");
  text += Cat("\n  inputs   ", some(first.inputs));
  std::vector<std::string> later;
  for (const Divergence& each : std::span(comparison.divergences).subspan(1))
    later.push_back(Cat("'", each.node, "'"));
  if (!later.empty()) text += Cat("\n  also     ", some(later));
  return Cat(text, "\n  do       Run with --gpus auto,without=", first.op,
             " until the kernel is mended.", not_compared);
}

}  // namespace thaw::impl
