// Steps through a plan as the executor does, with phantoms for its large tensors.
#ifndef THAW_RUNTIME_MEMORY_DRY_RUN_H_
#define THAW_RUNTIME_MEMORY_DRY_RUN_H_

#include <span>
#include <vector>

#include "runtime/memory/dry_state.h"

namespace thaw::impl {

// A feed of a dry run.
struct DryFeed {
  DType dtype = DType::kInvalid;
  Shape shape;
  Tensor value;  // May have none.
};

struct DryRunResult {
  MemoryForecast forecast;
  std::vector<Shape> fetches;
  bool has_open_branch = false;  // The other choice of `takes_first_arm` would make a difference.
};

struct DryRunSetup {
  const Plan& plan;  // Of StandInKernels.
  const MemoryHost& host;
  SessionState& session;
  ThreadPool& pool;
  Residents::ShapeFinder find_shape;
};

// `takes_first_arm` decides each conditional whose predicate is not known.
StatusOr<DryRunResult> DryRun(const DryRunSetup& setup, std::span<const DryFeed> feeds,
                              bool takes_first_arm);

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_MEMORY_DRY_RUN_H_
