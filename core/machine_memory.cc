#include "core/machine_memory.h"

#include <fcntl.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdio>
#include <optional>
#include <string_view>

namespace thaw::impl {
namespace {

constexpr int64_t kBoundless = int64_t{1} << 61;

// The start of a file of /proc or /sys. Empty where it cannot be read.
class SystemFile {
 public:
  explicit SystemFile(const char* path) {
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) return;
    size_ = std::max<ssize_t>(read(file, bytes_.data(), bytes_.size()), 0);
    close(file);
  }

  // From the first `label` to the end of its line.
  std::optional<std::string_view> After(std::string_view label) const {
    std::string_view text(bytes_.data(), size_);
    const size_t found = text.find(label);
    if (found == std::string_view::npos) return std::nullopt;
    text.remove_prefix(found + label.size());
    return text.substr(0, text.find('\n'));
  }

  std::optional<int64_t> NumberAfter(std::string_view label) const {
    std::string_view text = After(label).value_or("");
    text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
    int64_t number = 0;
    if (std::from_chars(text.begin(), text.end(), number).ec != std::errc()) return std::nullopt;
    return number;
  }

 private:
  std::array<char, 4096> bytes_;
  size_t size_ = 0;
};

// Each group above the process's own may set a limit too.
int64_t GroupLimit(const char* root, std::string_view group, const char* file) {
  int64_t limit = kBoundless;
  for (;; group = group.substr(0, group.rfind('/'))) {
    std::array<char, 1024> path;
    std::snprintf(path.data(), path.size(), "%s%.*s/%s", root, static_cast<int>(group.size()),
                  group.data(), file);
    limit = std::min(limit, SystemFile(path.data()).NumberAfter("").value_or(kBoundless));
    if (!group.starts_with('/')) return limit;
  }
}

int64_t MeasureMachine() {
  const SystemFile groups("/proc/self/cgroup");
  const int64_t allowed =
      std::min(GroupLimit("/sys/fs/cgroup", groups.After("0::").value_or(""), "memory.max"),
               GroupLimit("/sys/fs/cgroup/memory", groups.After(":memory:").value_or(""),
                          "memory.limit_in_bytes"));
  struct sysinfo machine = {};
  if (sysinfo(&machine) != 0) return allowed;
  return std::min<int64_t>(allowed, (machine.totalram + machine.totalswap) * machine.mem_unit);
}

}  // namespace

int64_t MachineMemory() {
  static const int64_t kBytes = MeasureMachine();
  return kBytes;
}

int64_t ProcessMemory() {
  const SystemFile status("/proc/self/status");
  // Some sandboxes give only the sum with mapped files.
  const auto resident = status.NumberAfter("RssAnon:");
  const int64_t kibibytes = resident.value_or(status.NumberAfter("VmRSS:").value_or(0)) +
                            status.NumberAfter("VmSwap:").value_or(0);
  return kibibytes << 10;
}

}  // namespace thaw::impl
