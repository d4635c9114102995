// A memory report, as text and as JSON.
#ifndef THAW_RUNTIME_MEMORY_REPORT_H_
#define THAW_RUNTIME_MEMORY_REPORT_H_

#include <string>
#include <vector>

#include "runtime/memory/forecast.h"

namespace thaw::impl {

// About one screen. Only headings start without a space.
std::vector<std::string> MemoryLines(const MemoryReport& report);
std::string MemoryJson(const MemoryReport& report);

// "the largest batch that fits is 12 (axis 0 of 'x:0')"
std::string DescribeFit(const MemoryFit& fit);

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_MEMORY_REPORT_H_
