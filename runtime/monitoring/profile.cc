#include "runtime/monitoring/profile.h"

#include <algorithm>
#include <chrono>
#include <map>
#include <numeric>
#include <tuple>

#include "runtime/observer.h"

namespace thaw::impl {
namespace {

using Clock = std::chrono::steady_clock;

double SecondsBetween(Clock::time_point start, Clock::time_point end) {
  return std::chrono::duration<double>(end - start).count();
}

void AddFigures(ProfileRow& sum, const ProfileRow& row, double factor) {
  sum.seconds += row.seconds * factor;
  sum.calls += row.calls * factor;
  sum.flops += row.flops * factor;
  sum.copied_bytes += row.copied_bytes * factor;
}

ProfileRow CopyRow(std::string name, const Device* from, const Device* to) {
  return {.name = std::move(name),
          .op = Cat("copy to ", to != nullptr ? ToString(to->name()) : "host"),
          .device = from != nullptr || to != nullptr ? ToString((to ? to : from)->name()) : ""};
}

// Sums the figures of all its runs.
class Stopwatch final : public RunObserver {
 public:
  Status BeginRun(const Plan& plan, std::span<Tensor> slots) override {
    plan_ = &plan;
    slots_ = slots;
    row_of_instruction_.assign(plan.instructions.size(), -1);
    Wait();
    run_start_ = Clock::now();
    return OkStatus();
  }

  Status Before(const Instruction& instruction) override {
    if (!IsTimed(instruction)) return OkStatus();
    inputs_.clear();
    if (instruction.opcode == Opcode::kCopy) source_ = slots_[instruction.inputs[0].slot].device();
    if (instruction.step->call.op->flops != nullptr) {
      for (const Operand& input : instruction.inputs) inputs_.push_back(slots_[input.slot].shape());
    }
    start_ = Clock::now();
    return OkStatus();
  }

  Status After(const Instruction& instruction) override {
    if (!IsTimed(instruction)) return OkStatus();
    const Step& step = *instruction.step;
    const bool is_copy = instruction.opcode == Opcode::kCopy;
    if (is_copy || (!plan_->accelerators.empty() && step.device->memory() != nullptr)) Wait();
    const Clock::time_point end = Clock::now();

    const auto outputs = slots_.subspan(instruction.output, instruction.num_outputs);
    int& row = row_of_instruction_[&instruction - plan_->instructions.data()];
    if (row < 0) {
      row = FindRow(is_copy ? CopyRow(step.call.name, source_, step.output_memory[0])
                            : ProfileRow{step.call.name, step.source_op, step.absorbed,
                                         ToString(step.device->name())});
    }
    Record(row, end);
    if (is_copy) rows_[row].copied_bytes += static_cast<double>(outputs[0].bytes());
    if (step.call.op->flops != nullptr) {
      std::vector<Shape> shapes;
      for (const Tensor& output : outputs) shapes.push_back(output.shape());
      rows_[row].flops += step.call.op->flops(step.call, inputs_, shapes);
    }
    return OkStatus();
  }

  // The executor would bring the results to the host unseen.
  Status EndRun(Status status) override {
    for (const auto& [slot, name] : plan_->fetches) {
      const Device* source = slots_[slot].device();
      if (!status.ok() || source == nullptr) continue;
      const int row = FindRow(CopyRow(name, source, nullptr));
      start_ = Clock::now();
      slots_[slot] = slots_[slot].OnHost();
      Record(row, Clock::now());
      rows_[row].copied_bytes += static_cast<double>(slots_[slot].bytes());
    }
    ++runs_;
    return status;
  }

  Profile Summary() const {
    Profile profile{.runs = runs_, .waits_for_gpu = has_waited_, .trace = trace_};
    std::vector<int> order(rows_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](int row) { return -rows_[row].seconds; });
    std::vector<int> rank(rows_.size());
    std::map<std::pair<std::string, std::string>, ProfileRow> ops;
    for (int index : order) {
      const ProfileRow& sum = rows_[index];
      rank[index] = static_cast<int>(profile.nodes.size());
      ProfileRow row{sum.name, sum.op, sum.fused, sum.device};
      AddFigures(row, sum, 1 / static_cast<double>(runs_));
      const ProfileRow no_calls{.op = row.op, .device = row.device};
      AddFigures(ops.try_emplace({row.op, row.device}, no_calls).first->second, row, 1);
      profile.node_seconds += row.seconds;
      profile.nodes.push_back(std::move(row));
    }
    for (auto& [key, row] : ops) profile.ops.push_back(std::move(row));
    std::ranges::stable_sort(profile.ops, std::greater(), &ProfileRow::seconds);
    for (TraceEvent& event : profile.trace) {
      if (event.row >= 0) event.row = rank[event.row];
    }
    return profile;
  }

 private:
  static bool IsTimed(const Instruction& instruction) {
    return instruction.opcode == Opcode::kKernel || instruction.opcode == Opcode::kCopy;
  }

  void Wait() {
    for (Device* device : plan_->accelerators) {
      device->Synchronize().IgnoreError();  // It comes again when the run ends, with its node.
      has_waited_ = true;
    }
  }

  // By name, as a plan may be compiled anew between runs.
  int FindRow(ProfileRow row) {
    const auto [entry, is_new] =
        row_by_name_.try_emplace({row.name, row.op, row.device}, static_cast<int>(rows_.size()));
    if (is_new) rows_.push_back(std::move(row));
    return entry->second;
  }

  void Record(int row, Clock::time_point end) {
    rows_[row].seconds += SecondsBetween(start_, end);
    rows_[row].calls += 1;
    if (runs_ == 0) Trace(row, SecondsBetween(run_start_, start_), SecondsBetween(run_start_, end));
  }

  // Each node's first call is kept, and its later ones within these bounds.
  void Trace(int row, double start, double end) {
    constexpr double kMostCallsOfNode = 200;
    constexpr size_t kMostEvents = 50'000;
    const double calls = rows_[row].calls;
    if (calls == 1 || (calls <= kMostCallsOfNode && trace_.size() < kMostEvents)) {
      trace_.push_back({row, start, end - start});
      return;
    }
    if (trace_.back().row >= 0) trace_.push_back({.start = start, .calls = 0});
    trace_.back().seconds = end - trace_.back().start;
    ++trace_.back().calls;
  }

  const Plan* plan_ = nullptr;
  std::span<Tensor> slots_;
  std::vector<int> row_of_instruction_;
  Clock::time_point run_start_;

  // Of the current instruction.
  Clock::time_point start_;
  std::vector<Shape> inputs_;
  const Device* source_ = nullptr;

  int64_t runs_ = 0;
  bool has_waited_ = false;
  std::vector<ProfileRow> rows_;
  std::map<std::tuple<std::string, std::string, std::string>, int> row_by_name_;
  std::vector<TraceEvent> trace_;
};

}  // namespace

StatusOr<Profile> MeasureProfile(Session& session, Callable& callable,
                                 std::span<const Tensor> feeds, std::optional<int64_t> runs) {
  constexpr int kWarmUpRuns = 3;  // A GPU records a plan on its third run.
  constexpr double kMostRunsByDefault = 100;
  THAW_REQUIRE(runs.value_or(1) > 0, "the number of runs must be at least 1, not ", *runs);
  std::vector<Tensor> results;
  double seconds = 0;
  const auto run_as_usual = [&] {
    const Clock::time_point start = Clock::now();
    Status status = session.Run(callable, feeds, results);
    seconds = SecondsBetween(start, Clock::now());
    return status;
  };
  for (int i = 0; i < kWarmUpRuns; ++i) THAW_RETURN_IF_ERROR(run_as_usual());
  if (!runs) runs = static_cast<int64_t>(std::clamp(1 / seconds, 1.0, kMostRunsByDefault));

  std::vector<double> usual;
  while (std::ssize(usual) < *runs) {
    THAW_RETURN_IF_ERROR(run_as_usual());
    usual.push_back(seconds);
  }
  Stopwatch stopwatch;
  for (int64_t i = 0; i < *runs; ++i)
    THAW_RETURN_IF_ERROR(session.Run(callable, feeds, results, &stopwatch));
  Profile profile = stopwatch.Summary();
  std::ranges::sort(usual);
  profile.run_seconds = usual[usual.size() / 2];
  return profile;
}

}  // namespace thaw::impl
