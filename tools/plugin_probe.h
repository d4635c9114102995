// A graph of one op, with its gradients, and a session for it.
#ifndef THAW_TOOLS_PLUGIN_PROBE_H_
#define THAW_TOOLS_PLUGIN_PROBE_H_

#include <memory>
#include <string>
#include <vector>

#include "runtime/session.h"
#include "tools/plugin_trial.h"

namespace thaw::impl {

struct ProbeOptions {
  std::string gpus = "none";
  bool has_constant_inputs = false;
  bool is_without_plugins = false;
  // Empty for no gradients. Otherwise one for each output: the gradient that reaches it, or
  // nothing for an output that is no float.
  std::vector<Tensor> output_gradients;
};

class OpProbe {
 public:
  // What one output passes back to one input.
  struct Gradient {
    int output;
    int input;
  };

  static StatusOr<OpProbe> Open(const OpTrial& trial, const ProbeOptions& options);

  // The outputs, and then a tensor for each of `gradients()`.
  StatusOr<std::vector<Tensor>> Run(const std::vector<Tensor>& inputs) const;
  const std::vector<Gradient>& gradients() const { return gradients_; }
  // "output 'y'", or "the gradient from 'y' to 'x'".
  std::string NameOfResult(size_t index) const;
  // After a run: the device of each op that it used.
  std::map<std::string, std::string> DevicesByOp() const;

 private:
  OpCall call_;
  std::unique_ptr<Session> session_;
  Request request_;
  std::vector<Gradient> gradients_;
};

// "'x'", or "'values:1'" for one of a list.
std::string InputLabel(const OpCall& call, int index);
std::string OutputLabel(const OpCall& call, int index);

}  // namespace thaw::impl

#endif  // THAW_TOOLS_PLUGIN_PROBE_H_
