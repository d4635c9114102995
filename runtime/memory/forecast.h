// What `thaw memory` answers.
#ifndef THAW_RUNTIME_MEMORY_FORECAST_H_
#define THAW_RUNTIME_MEMORY_FORECAST_H_

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace thaw::impl {

enum class MemoryUse : uint8_t {
  kWeights,
  kPackedWeights,
  kOptimizerState,
  kFeeds,
  kActivations,
  kReserveSpace,
  kWorkspace,
};
inline constexpr int kMemoryUses = static_cast<int>(MemoryUse::kWorkspace) + 1;

struct MemoryHolder {
  std::string node;
  MemoryUse use = MemoryUse::kActivations;
  int64_t bytes = 0;
  bool is_estimate = false;
};

// One device, at the moment when it holds the most.
struct DeviceMemory {
  std::string device;
  int64_t peak_bytes = 0;
  int64_t estimated_bytes = 0;  // The part of the peak that is an estimate.
  std::string peak_node;
  std::vector<MemoryHolder> holders;  // The largest first.
  std::optional<int64_t> measured_bytes;
};

struct MemoryForecast {
  std::vector<DeviceMemory> devices;  // The host is the last.
  // Where sizes or control flow depend on values that the forecast lacks, and what it took.
  std::vector<std::string> guesses;
};

// How far one axis of the feeds can grow.
struct MemoryFit {
  std::string axis;  // "batch", "length", or "?" for the one that the user marked.
  std::string feed;
  int feed_axis = 0;
  std::optional<int64_t> largest;  // Zero where nothing fits; none where any size does.
};

struct MemoryReport {
  struct Feed {
    std::string name;
    std::string dtype;
    std::vector<int64_t> shape;
    std::string assumption;  // Empty where nothing was assumed.
  };

  std::vector<Feed> feeds;
  MemoryForecast forecast;
  std::optional<int64_t> limit;
  bool fits = true;
  std::vector<MemoryFit> largest;
};

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_MEMORY_FORECAST_H_
