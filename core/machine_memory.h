// What the operating system says about memory. Nothing here allocates, so allocators may ask.
#ifndef THAW_CORE_MACHINE_MEMORY_H_
#define THAW_CORE_MACHINE_MEMORY_H_

#include <cstdint>

namespace thaw::impl {

// The machine's memory and swap space, or less where a control group of this process says so.
int64_t MachineMemory();

// What this process holds, in memory or swapped out, apart from mapped files. Zero if unknown.
int64_t ProcessMemory();

}  // namespace thaw::impl

#endif  // THAW_CORE_MACHINE_MEMORY_H_
