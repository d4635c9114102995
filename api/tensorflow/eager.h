// Runs one op at a time, on the host.
#ifndef THAW_API_TENSORFLOW_EAGER_H_
#define THAW_API_TENSORFLOW_EAGER_H_

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "api/tensorflow/function.h"
#include "runtime/session.h"
#include "tensorflow/c/eager/c_api.h"

struct TFE_TensorHandle {
  thaw::impl::Tensor value;
};

namespace thaw::impl::tf {

// Safe from several threads. Kernels are cached by op and attributes. Functions and control flow
// need a plan, so they run as a node in a session, which is held to the allowed paths.
class EagerRuntime {
 public:
  explicit EagerRuntime(const Config& config);

  std::vector<Tensor> Execute(const OpCall& call, std::vector<Tensor> inputs);
  void ClearCache();

  TF_Graph graph;  // Holds the functions, and keeps the ops' schemas alive.

 private:
  struct CachedKernel {
    OpCall call;
    std::unique_ptr<Kernel> kernel;
  };
  struct PlannedCall {
    std::shared_ptr<Session> session;
    Request request;
  };

  std::shared_ptr<const CachedKernel> MakeKernel(OpCall call, SessionState& state);
  std::shared_ptr<const CachedKernel> KernelFor(const OpCall& call);
  PlannedCall PlanFor(const OpCall& call);

  SessionOptions options_;
  std::unique_ptr<Device> host_;
  SessionState state_;
  std::mutex mutex_;  // For the rest.
  int64_t kernels_made_ = 0;
  std::map<std::string, std::shared_ptr<const CachedKernel>> kernels_;
  std::map<std::string, Request> requests_;
  std::shared_ptr<SharedModel> model_;
  std::shared_ptr<Session> session_;
};

}  // namespace thaw::impl::tf

struct TFE_Context {
  std::shared_ptr<thaw::impl::tf::EagerRuntime> runtime;
};

#endif  // THAW_API_TENSORFLOW_EAGER_H_
