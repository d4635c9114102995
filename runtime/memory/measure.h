// Runs what was forecast, and reads the allocators' peaks.
#ifndef THAW_RUNTIME_MEMORY_MEASURE_H_
#define THAW_RUNTIME_MEMORY_MEASURE_H_

#include "runtime/memory/inquiry.h"

namespace thaw::impl {

// Sets each device's `measured_bytes` from the second of two runs, in a session of its own on
// `devices`. The host's counts every thread of the process.
Status MeasureMemory(const MemoryInquiry& inquiry, const MemoryHost& host,
                     std::vector<std::unique_ptr<Device>> devices, MemoryForecast& forecast);

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_MEMORY_MEASURE_H_
