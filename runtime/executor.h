#ifndef THAW_RUNTIME_EXECUTOR_H_
#define THAW_RUNTIME_EXECUTOR_H_

#include <chrono>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "runtime/observer.h"
#include "runtime/plan.h"

namespace thaw::impl {

// Runs a plan on the calling thread. It holds the slots of one run at a time, and is kept
// for the next, so that a run sets nothing up.
class Executor {
 public:
  Executor(std::shared_ptr<const Plan> plan, SessionState& state, bool check_shapes);

  const Plan& plan() const { return *plan_; }

  // Leaves no tensor behind, whether it fails or not. A StopCheck can end it between two nodes;
  // once it has begun to write variables, only between two iterations of a loop.
  Status Run(std::span<const Tensor> feeds, std::vector<Tensor>& results,
             RunObserver* observer = nullptr);
  // The same, but it does not wait for the devices, and leaves each result where it was made.
  // It cannot be stopped.
  Status Queue(std::span<const Tensor> feeds, std::vector<Tensor>& results);

 private:
  Status Execute(std::span<const Tensor> feeds, std::vector<Tensor>& results, bool waits,
                 RunObserver* observer);
  Status RunObserved(RunObserver& observer);
  // Compiled twice, so that an ordinary run pays nothing for observers.
  template <bool kIsObserved>
  Status RunInstructions(RunObserver* observer);
  // Explains the error of the current instruction, and readies the flags for another run.
  Status Abandon(const Status& error);
  // Brings the results to the host, and learns how the queued work ended.
  Status LeaveAccelerators(Status status);
  Status AskWhetherToStop();
  Status RunKernel(const Instruction& instruction);
  Status RunKernelWithCare(const Instruction& instruction, KernelContext& context);
  Status Dereference(const Instruction& instruction);
  void Merge(const Instruction& instruction);
  bool EndIteration(const Instruction& instruction);
  Tensor Take(const Operand& operand);
  Status Explain(const Status& error, const Instruction& instruction) const;

  std::shared_ptr<const Plan> plan_;
  SessionState& state_;
  bool check_shapes_;
  bool minds_every_kernel_;
  std::vector<Tensor> slots_;
  std::vector<int32_t> flags_;
  const Instruction* current_ = nullptr;

  bool is_queueing_ = false;
  bool has_written_state_ = false;
  // In kernels and iterations. They carry over from run to run, so that most tiny runs never ask.
  int steps_between_questions_ = 1;
  int steps_until_question_ = 1;
  std::chrono::steady_clock::time_point asked_at_;
};

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_EXECUTOR_H_
