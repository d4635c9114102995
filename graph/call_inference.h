// One step of shape inference, for a whole graph or for one that grows a node at a time.
#ifndef THAW_GRAPH_CALL_INFERENCE_H_
#define THAW_GRAPH_CALL_INFERENCE_H_

#include <memory>
#include <vector>

#include "core/registry.h"
#include "core/shape_context.h"

namespace thaw::impl {

class CallInference {
 public:
  // The shapes of the outputs, and the values of small ones, from an entry for each input.
  // An error means that the op cannot take such inputs.
  StatusOr<std::vector<TensorFacts>> Infer(const Registry& registry, const OpCall& call,
                                           std::vector<TensorFacts> inputs);

 private:
  std::unique_ptr<Device> host_ = MakeCpuDevice(1);
  SessionState state_;
};

}  // namespace thaw::impl

#endif  // THAW_GRAPH_CALL_INFERENCE_H_
