#include "tests/fuzz/ops/derived_seeds.h"

#include <map>

#include "tests/fuzz/ops/trial.h"
#include "tests/fuzz/ops/values.h"

namespace thaw::impl::fuzz {
namespace {

constexpr int kMostDerivedOfOneOp = 4;

class SeedCollector final : public RunObserver {
 public:
  explicit SeedCollector(const std::vector<Program>& seeds) {
    for (const Program& seed : seeds) {
      for (const Step& step : seed) counts_[step.call.op->name] = kMostDerivedOfOneOp;
    }
  }

  Status BeginRun(const Plan& /*plan*/, std::span<Tensor> slots) override {
    slots_ = slots;
    makers_.clear();
    return OkStatus();
  }

  Status Before(const Instruction& instruction) override {
    if (instruction.opcode != Opcode::kKernel) return OkStatus();
    Program program;
    Step step{instruction.step->call};
    auto operand = instruction.inputs.begin();
    for (const ArgSchema& arg : step.call.op->inputs) {
      std::vector<Input>& inputs = step.arguments.emplace_back();
      while (std::ssize(inputs) < ArgCount(arg, step.call.attrs)) {
        const int32_t slot = (operand++)->slot;
        if (!slots_[slot].has_value()) return OkStatus();  // From a branch that was not taken.
        inputs.push_back(InputFrom(slot, program));
      }
    }
    program.push_back(std::move(step));
    for (int port = 0; port < instruction.num_outputs; ++port) {
      makers_[instruction.output + port] = {program, port};
    }
    if (counts_[program.back().call.op->name]++ < kMostDerivedOfOneOp) found_.push_back(program);
    return OkStatus();
  }

  Status After(const Instruction& /*instruction*/) override { return OkStatus(); }
  Status EndRun(Status status) override { return status; }

  std::vector<Program>& found() { return found_; }

 private:
  struct Maker {
    Program program;
    int port = 0;  // Of its last step.
  };

  // A handle cannot be copied, so `program` gains the steps that make it.
  Input InputFrom(int32_t slot, Program& program) const {
    const Tensor& value = slots_[slot];
    if (kFloats.contains(value.dtype())) {  // A kernel that packed it may have freed the elements.
      Choices fixed({});
      return {AnyTensor(fixed, value.dtype(), value.shape())};
    }
    if (!kHandles.contains(value.dtype())) return {value.Clone()};
    const auto maker = makers_.find(slot);
    if (maker == makers_.end()) return {Tensor::Zeros(value.dtype(), value.shape())};
    const int first = static_cast<int>(program.size());
    for (Step step : maker->second.program) {
      for (std::vector<Input>& inputs : step.arguments) {
        for (Input& input : inputs) input.step += input.value.has_value() ? 0 : first;
      }
      program.push_back(std::move(step));
    }
    return {.step = static_cast<int>(program.size()) - 1, .port = maker->second.port};
  }

  std::span<Tensor> slots_;
  std::map<int32_t, Maker> makers_;  // By slot.
  std::map<std::string, int> counts_;
  std::vector<Program> found_;
};

}  // namespace

std::vector<Program> DeriveSeeds(const std::vector<Program>& seeds) {
  const auto collector = std::make_shared<SeedCollector>(seeds);
  for (const Program& seed : seeds) {
    Way way{.in_session = true, .with_gradients = true, .watcher = collector};
    Try(seed, way).IgnoreError();  // Not every op has a gradient.
    if (seed.size() == 1) continue;
    way = {.in_session = true, .optimize = true, .constants = ~1U, .watcher = collector};
    Try(seed, way).IgnoreError();
  }
  return std::move(collector->found());
}

}  // namespace thaw::impl::fuzz
