#include "kernels/cuda/device/choice.h"

#include <cstdlib>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "core/bytes.h"

namespace thaw::impl::gpu {
namespace {

using Halves = std::pair<std::string, std::string>;

Status ParseDevices(const std::string& text, GpuChoice& choice) {
  constexpr int kMostGpus = 63;  // With the host, what the placer has bits for.
  const Halves parts = absl::StrSplit(text, absl::MaxSplits(':', 1));
  if (text == "none") {
    choice.kind = GpuChoice::Kind::kNone;
  } else if (parts.first == "cuda") {
    choice.kind = GpuChoice::Kind::kCuda;
  } else if (parts.first == "sim") {
    constexpr int64_t kSimulatedMemory = int64_t{8} << 30;
    choice = {.kind = GpuChoice::Kind::kSimulated,
              .count = 1,
              .memory_cap = kSimulatedMemory,
              .weighs_copies = false};
  } else {
    THAW_REQUIRE(text == "auto", "gpus must be 'auto', 'none', 'cuda' or 'sim:N', not '", text,
                 "'");
  }
  if (parts.first == text) return OkStatus();
  int& count = choice.count.emplace();
  THAW_REQUIRE(absl::SimpleAtoi(parts.second, &count) && count >= 1 && count <= kMostGpus,
               "gpus: the count in '", text, "' must be 1 to ", kMostGpus);
  return OkStatus();
}

Status ParseSetting(const std::string& text, GpuChoice& choice) {
  const Halves parts = absl::StrSplit(text, absl::MaxSplits('=', 1));
  if (parts.first == "memory") {
    const StatusOr<int64_t> bytes = ParseBytes(parts.second);
    if (!bytes.ok()) return WithContext(bytes.status(), "gpus: memory");
    choice.memory_cap = *bytes;
  } else if (parts.first == "without") {
    choice.without.push_back(parts.second);
  } else {
    THAW_REQUIRE(
        text == "costs" || text == "no-costs",
        "gpus: the settings are 'memory=SIZE', 'without=OP', 'costs' and 'no-costs', not '", text,
        "'");
    choice.weighs_copies = text == "costs";
  }
  return OkStatus();
}

}  // namespace

StatusOr<GpuChoice> ParseGpuChoice(std::string_view text) {
  const std::vector<std::string> parts = absl::StrSplit(std::string(text), ',');
  GpuChoice choice;
  THAW_RETURN_IF_ERROR(ParseDevices(std::string(Trim(parts[0])), choice));
  for (size_t i = 1; i < parts.size(); ++i) {
    THAW_RETURN_IF_ERROR(ParseSetting(std::string(Trim(parts[i])), choice));
  }
  return choice;
}

StatusOr<GpuChoice> ResolveGpuChoice(std::string_view text) {
  const char* preset = text == "auto" ? std::getenv("THAW_GPUS") : nullptr;
  if (preset == nullptr || *preset == '\0') return ParseGpuChoice(text);
  StatusOr<GpuChoice> choice = ParseGpuChoice(preset);
  return choice.ok() ? choice : WithContext(choice.status(), "THAW_GPUS");
}

}  // namespace thaw::impl::gpu
