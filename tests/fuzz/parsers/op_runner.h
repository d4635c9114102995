// Runs the ops of one family, for parsers that only an op reaches.
#ifndef THAW_TESTS_FUZZ_PARSERS_OP_RUNNER_H_
#define THAW_TESTS_FUZZ_PARSERS_OP_RUNNER_H_

#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "graph/evaluate.h"
#include "tests/fuzz/parsers/target.h"

namespace thaw::impl {

class OpRunner {
 public:
  explicit OpRunner(void (*register_ops)(Registry&)) { register_ops(registry_); }

  OpCall Bind(std::string_view op, Attrs attrs = {}) const {
    return BindCall(*registry_.FindOp(op), "fuzzed", std::move(attrs)).value();
  }

  StatusOr<std::vector<Tensor>> Run(const OpCall& call, std::vector<Tensor> inputs) {
    auto outputs = Evaluator{registry_, *host_, state_}.Evaluate(call, std::move(inputs));
    DemandNoInternalError(outputs.status());
    return outputs;
  }

 private:
  Registry registry_;
  std::unique_ptr<Device> host_ = MakeCpuDevice(1);
  SessionState state_;
};

}  // namespace thaw::impl

#endif  // THAW_TESTS_FUZZ_PARSERS_OP_RUNNER_H_
