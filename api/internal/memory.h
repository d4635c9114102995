// Memory forecasts, for the machine that a session would get.
#ifndef THAW_API_INTERNAL_MEMORY_H_
#define THAW_API_INTERNAL_MEMORY_H_

#include <memory>

#include "core/io/npy.h"
#include "runtime/memory/inquiry.h"
#include "runtime/training/host.h"

namespace thaw::impl {

StatusOr<MemoryReport> ForecastMemory(std::shared_ptr<const Model> model,
                                      const MemoryQuestion& question, SessionOptions options);

// Refuses a batch that a step of training has no room for; see runtime/memory/training_check.h.
Status CheckTrainingMemory(const Model& model, const TrainingOptions& training,
                           const NamedTensors& batch, SessionOptions options,
                           const TrainingConsole& console);

}  // namespace thaw::impl

#endif  // THAW_API_INTERNAL_MEMORY_H_
