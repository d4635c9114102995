// Joins the kernels to the runtime, in the same way for C++, Python and the command line.
#ifndef THAW_API_INTERNAL_OPEN_H_
#define THAW_API_INTERNAL_OPEN_H_

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "api/internal/extensions.h"  // IWYU pragma: export
#include "runtime/session.h"

namespace thaw::impl {

// Refuses a choice of GPUs that is misspelt.
Status CheckGpuChoice(std::string_view gpus);

struct GpuSummary {
  std::string name;  // "GPU:0"
  std::string model;
  int64_t total_bytes = 0;
  int64_t free_bytes = 0;
};

// The GPUs that a session would get. For "auto" with none, the error says why.
StatusOr<std::vector<GpuSummary>> ListGpus(std::string_view gpus);

Status CheckThreadCount(int threads);

// What a session runs on.
struct Machine {
  std::shared_ptr<const Registry> registry;
  std::vector<std::unique_ptr<Device>> devices;  // The host is the last.
};

// Also settles `options.weigh_copies` and `options.newer_registry`.
StatusOr<Machine> OpenMachine(SessionOptions& options);

// A session that is ready to run: a SavedModel has been restored and initialised.
// THAW_CHECK_SHAPES=1 in the environment turns on `options.check_shapes`.
StatusOr<std::unique_ptr<Session>> OpenSession(std::shared_ptr<const SharedModel> model,
                                               SessionOptions options);
// For a model that will not grow.
StatusOr<std::unique_ptr<Session>> OpenSession(std::shared_ptr<const Model> model,
                                               SessionOptions options);

// Adds dense gradients to a model, and returns their names: empty where none flows.
StatusOr<std::vector<std::string>> AddDenseGradients(SharedModel& model,
                                                     const std::vector<std::string>& ys,
                                                     const std::vector<std::string>& xs);

}  // namespace thaw::impl

#endif  // THAW_API_INTERNAL_OPEN_H_
