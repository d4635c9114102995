#include "core/limits.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <optional>
#include <vector>

#include "core/bytes.h"
#include "core/machine_memory.h"

namespace thaw::impl {
namespace {

constexpr std::string_view kVariablePrefix = "THAW_MAX_";
constexpr int64_t kUnlimited = int64_t{1} << 62;
constexpr int64_t kGiB = int64_t{1} << 30;
constexpr int64_t kFromMachine = -1;

struct LimitEntry {
  const char* variable;
  bool is_bytes;
  int64_t usual;
};

// In the order of `Limit`.
constexpr std::array kLimitTable = {
    LimitEntry{"THAW_MAX_MEMORY", true, kFromMachine},
    LimitEntry{"THAW_MAX_TENSOR_SIZE", true, 32 * kGiB},
    LimitEntry{"THAW_MAX_DECOMPRESSED_SIZE", true, 8 * kGiB},
    LimitEntry{"THAW_MAX_FOLDED_SIZE", true, kGiB},
    LimitEntry{"THAW_MAX_INLINED_NODES", false, 2'000'000},
    LimitEntry{"THAW_MAX_FUNCTION_DEPTH", false, 200},
    LimitEntry{"THAW_MAX_BRANCH_DEPTH", false, 1000},
    LimitEntry{"THAW_MAX_TEXT_DEPTH", false, 100},
};

const LimitEntry& EntryOf(Limit limit) { return kLimitTable[static_cast<size_t>(limit)]; }

std::optional<int64_t> ParseSetting(const LimitEntry& entry, std::string_view text) {
  if (text == "none") return kUnlimited;
  if (entry.is_bytes) return ReadBytes(text);
  int64_t count = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), count);
  if (error != std::errc() || end != text.end() || count < 0) return std::nullopt;
  return std::min(count, kUnlimited);
}

}  // namespace

int64_t ValueOf(Limit limit) {
  const LimitEntry& entry = EntryOf(limit);
  if (const char* text = std::getenv(entry.variable)) {
    if (const auto value = ParseSetting(entry, text)) return *value;
  }
  // An eighth is left for the system, and for what is taken between two looks at the total.
  return entry.usual == kFromMachine ? MachineMemory() / 8 * 7 : entry.usual;
}

Status OverLimit(Limit limit, std::string_view problem) {
  const LimitEntry& entry = EntryOf(limit);
  const int64_t value = ValueOf(limit);
  return ResourceExhausted(problem, ", which is over the limit of ",
                           entry.is_bytes ? FormatBytes(value) : Cat(value),
                           ". To raise it, set the environment variable ", entry.variable, " to ",
                           entry.is_bytes ? "a larger size" : "a larger number", ", or to 'none'.");
}

Status CheckLimitSettings() {
  for (char** setting = environ; setting != nullptr && *setting != nullptr; ++setting) {
    const std::string_view text = *setting;
    const size_t equals = text.find('=');
    if (!text.starts_with(kVariablePrefix) || equals == std::string_view::npos) continue;
    const std::string_view name = text.substr(0, equals), value = text.substr(equals + 1);
    const auto* entry = std::ranges::find(kLimitTable, name, &LimitEntry::variable);
    if (entry == kLimitTable.end()) {
      std::vector<std::string_view> known;
      known.reserve(kLimitTable.size());
      for (const LimitEntry& each : kLimitTable) known.emplace_back(each.variable);
      return InvalidArgument("the environment variable ", name, " names no limit. The limits are ",
                             Join(known, ", "), ".");
    }
    THAW_REQUIRE(value.empty() || ParseSetting(*entry, value).has_value(),
                 "the environment variable ", name, " must be ",
                 entry->is_bytes ? "a size such as 16GiB" : "a whole number", " or 'none', not '",
                 value, "'");
  }
  return OkStatus();
}

}  // namespace thaw::impl
