#include "runtime/memory/training_check.h"

#include <sys/sysinfo.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <limits>

#include "core/bytes.h"
#include "runtime/memory/report.h"

namespace thaw::impl {
namespace {

constexpr int64_t kNoMemoryLimit = std::numeric_limits<int64_t>::max() / 2;

int64_t LimitInFile(const std::filesystem::path& file) {
  int64_t bytes = 0;
  return std::ifstream(file) >> bytes ? std::min(bytes, kNoMemoryLimit) : kNoMemoryLimit;
}

// Each group above the process's own may set a limit.
int64_t ControlGroupLimit() {
  const std::filesystem::path root = "/sys/fs/cgroup";
  int64_t limit = LimitInFile(root / "memory/memory.limit_in_bytes");
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    if (!line.starts_with("0::/")) continue;
    for (std::filesystem::path group = line.substr(4); !group.empty(); group = group.parent_path())
      limit = std::min(limit, LimitInFile(root / group.relative_path() / "memory.max"));
  }
  return std::min(limit, LimitInFile(root / "memory.max"));
}

// The index of a device that needs more than its limit, or else the number of devices.
size_t FirstOverLimit(const MemoryForecast& forecast, std::span<const int64_t> limits) {
  size_t i = 0;
  while (i < limits.size() && forecast.devices[i].peak_bytes <= limits[i]) ++i;
  return i;
}

}  // namespace

int64_t HostMemoryLimit() {
  struct sysinfo machine = {};
  if (sysinfo(&machine) != 0) return ControlGroupLimit();
  return std::min<int64_t>(machine.totalram * machine.mem_unit, ControlGroupLimit()) +
         static_cast<int64_t>(machine.totalswap * machine.mem_unit);
}

Status CheckBatchFits(MemoryInquiry& inquiry, std::span<const int64_t> limits,
                      const TrainingConsole& console) {
  const auto fits = [&](const MemoryForecast& forecast) {
    return FirstOverLimit(forecast, limits) == limits.size();
  };
  const StatusOr<MemoryReport> report = inquiry.Answer(fits);
  if (!report.ok() || report->fits) return OkStatus();
  const size_t over = FirstOverLimit(report->forecast, limits);
  const DeviceMemory& memory = report->forecast.devices[over];
  const bool is_certain =
      report->forecast.guesses.empty() && memory.peak_bytes - memory.estimated_bytes > limits[over];
  std::string text = Cat(is_certain ? "a step needs " : "by an estimate, a step needs ",
                         FormatBytes(memory.peak_bytes), " on ", memory.device, ", which has ",
                         FormatBytes(limits[over]));
  for (const MemoryFit& fit : inquiry.FindLargest(fits)) text += Cat("\n  ", DescribeFit(fit));
  if (is_certain) {
    return ResourceExhausted(text,
                             "\n'thaw memory' shows what holds it. To try all the same, give ",
                             "--no-memory-check (in Python, check_memory=False).");
  }
  console.note(text);
  return OkStatus();
}

}  // namespace thaw::impl
