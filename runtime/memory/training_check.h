// Finds out before the first step whether the largest batch will fit.
#ifndef THAW_RUNTIME_MEMORY_TRAINING_CHECK_H_
#define THAW_RUNTIME_MEMORY_TRAINING_CHECK_H_

#include <cstdint>
#include <span>

#include "runtime/memory/inquiry.h"
#include "runtime/training/host.h"

namespace thaw::impl {

// The machine's memory and swap, or the limit of this process's control group if that is less.
int64_t HostMemoryLimit();

// `limits` has one for each device. RESOURCE_EXHAUSTED where the batch is certain not to fit, and
// a note where only an estimate says so. What cannot be forecast passes: the step will say why.
Status CheckBatchFits(MemoryInquiry& inquiry, std::span<const int64_t> limits,
                      const TrainingConsole& console);

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_MEMORY_TRAINING_CHECK_H_
