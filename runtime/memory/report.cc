#include "runtime/memory/report.h"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <span>

#include "core/bytes.h"

namespace thaw::impl {
namespace {

using Json = nlohmann::ordered_json;

struct UseNames {
  const char* key;
  const char* text;
};
constexpr std::array<UseNames, kMemoryUses> kUseNames = {{{"weights", "weights"},
                                                          {"packed_weights", "packed weights"},
                                                          {"optimizer_state", "optimiser state"},
                                                          {"feeds", "feeds"},
                                                          {"activations", "activations"},
                                                          {"reserve_space", "RNN reserve space"},
                                                          {"workspace", "workspace"}}};

const UseNames& NamesOfUse(MemoryUse use) { return kUseNames[static_cast<int>(use)]; }

std::array<MemoryHolder, kMemoryUses> TotalsByUse(const DeviceMemory& memory) {
  std::array<MemoryHolder, kMemoryUses> totals;
  for (int use = 0; use < kMemoryUses; ++use) totals[use].use = static_cast<MemoryUse>(use);
  for (const MemoryHolder& holder : memory.holders) {
    MemoryHolder& total = totals[static_cast<int>(holder.use)];
    total.bytes += holder.bytes;
    total.is_estimate |= holder.is_estimate;
  }
  return totals;
}

template <typename T>
std::span<const T> FirstFew(const std::vector<T>& items, size_t most) {
  return std::span(items).first(std::min(items.size(), most));
}

std::string Amount(const MemoryHolder& holder) {
  constexpr size_t kWidth = 14;
  const std::string text = Cat(holder.is_estimate ? "~" : "", FormatBytes(holder.bytes));
  return Cat(std::string(kWidth - std::min(kWidth, text.size()), ' '), text, "  ");
}

void AddDeviceLines(const DeviceMemory& memory, size_t holders, std::vector<std::string>& lines) {
  std::string heading = Cat(memory.device, ": peak ", memory.estimated_bytes > 0 ? "~" : "",
                            FormatBytes(memory.peak_bytes));
  if (const std::optional<int64_t>& measured = memory.measured_bytes)
    heading += Cat(" (measured ", FormatBytes(*measured), ")");
  if (!memory.peak_node.empty()) heading += Cat(", at '", memory.peak_node, "'");
  lines.push_back(heading);
  for (const MemoryHolder& total : TotalsByUse(memory)) {
    if (total.bytes > 0) lines.push_back(Cat(Amount(total), NamesOfUse(total.use).text));
  }
  if (!memory.holders.empty()) lines.emplace_back("  largest holders");
  for (const MemoryHolder& holder : FirstFew(memory.holders, holders))
    lines.push_back(Cat(Amount(holder), holder.node, " (", NamesOfUse(holder.use).text, ")"));
}

// Feeds that are alike share a line.
void AddFeedLines(const MemoryReport& report, std::vector<std::string>& lines) {
  constexpr size_t kMostNames = 4;
  std::vector<std::pair<std::string, std::vector<std::string>>> groups;
  for (const MemoryReport::Feed& feed : report.feeds) {
    const std::string text =
        Cat(feed.dtype, feed.shape, feed.assumption.empty() ? "" : ", assuming: ", feed.assumption);
    auto group = std::ranges::find_if(groups, [&](const auto& each) { return each.first == text; });
    if (group == groups.end()) group = groups.insert(group, {text, {}});
    group->second.push_back(feed.name);
  }
  if (!groups.empty()) lines.emplace_back("feeds:");
  for (const auto& [text, names] : groups) {
    lines.push_back(Cat("  ", Join(FirstFew(names, kMostNames), ", "),
                        names.size() > kMostNames ? ", ...  " : "  ", text));
  }
}

bool HasEstimatedBytes(const MemoryForecast& forecast) {
  return std::ranges::any_of(forecast.devices,
                             [](const DeviceMemory& each) { return each.estimated_bytes > 0; });
}

template <typename T>
Json OrNull(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

Json DeviceJson(const DeviceMemory& memory) {
  constexpr size_t kMostHolders = 50;
  Json uses = Json::object();
  for (const MemoryHolder& total : TotalsByUse(memory))
    uses[NamesOfUse(total.use).key] = total.bytes;
  Json holders = Json::array();
  for (const MemoryHolder& holder : FirstFew(memory.holders, kMostHolders)) {
    holders.push_back({{"node", holder.node},
                       {"use", NamesOfUse(holder.use).key},
                       {"bytes", holder.bytes},
                       {"is_estimate", holder.is_estimate}});
  }
  return {{"device", memory.device},
          {"peak_bytes", memory.peak_bytes},
          {"estimated_bytes", memory.estimated_bytes},
          {"measured_bytes", OrNull(memory.measured_bytes)},
          {"peak_node", memory.peak_node},
          {"uses", std::move(uses)},
          {"holders", std::move(holders)}};
}

}  // namespace

std::string DescribeFit(const MemoryFit& fit) {
  const std::string noun = fit.axis == "?" ? "size" : fit.axis;
  const std::string where = Cat(" (axis ", fit.feed_axis, " of '", fit.feed, "')");
  if (!fit.largest) return Cat("any ", noun, " fits", where);
  if (*fit.largest == 0) return Cat("no ", noun, " is small enough", where);
  return Cat("the largest ", noun, " that fits is ", *fit.largest, where);
}

std::vector<std::string> MemoryLines(const MemoryReport& report) {
  constexpr size_t kMostGuesses = 4;
  const MemoryForecast& forecast = report.forecast;
  std::vector<std::string> lines;
  AddFeedLines(report, lines);
  for (const DeviceMemory& memory : forecast.devices)
    AddDeviceLines(memory, forecast.devices.size() == 1 ? 6 : 3, lines);
  if (HasEstimatedBytes(forecast))
    lines.emplace_back(
        "note: ~ marks an estimate: a size that only cuDNN knows, or that depends on values");
  for (const std::string& guess : FirstFew(forecast.guesses, kMostGuesses))
    lines.push_back(Cat("note: ", guess));
  if (!report.limit) return lines;
  lines.push_back(Cat("limit: these feeds ", report.fits ? "fit" : "do not fit", " in ",
                      FormatBytes(*report.limit)));
  for (const MemoryFit& fit : report.largest) lines.push_back(Cat("  ", DescribeFit(fit)));
  if (report.largest.empty()) lines.emplace_back("  the graph leaves no batch or length open");
  return lines;
}

std::string MemoryJson(const MemoryReport& report) {
  int64_t peak = 0;
  Json devices = Json::array();
  for (const DeviceMemory& memory : report.forecast.devices) {
    peak = std::max(peak, memory.peak_bytes);
    devices.push_back(DeviceJson(memory));
  }
  Json feeds = Json::array();
  for (const MemoryReport::Feed& feed : report.feeds) {
    feeds.push_back({{"name", feed.name},
                     {"dtype", feed.dtype},
                     {"shape", feed.shape},
                     {"assumption", feed.assumption}});
  }
  Json largest = Json::array();
  for (const MemoryFit& fit : report.largest) {
    largest.push_back({{"axis", fit.axis},
                       {"feed", fit.feed},
                       {"feed_axis", fit.feed_axis},
                       {"size", OrNull(fit.largest)}});
  }
  const Json json = {
      {"peak_bytes", peak},
      {"is_estimate", HasEstimatedBytes(report.forecast) || !report.forecast.guesses.empty()},
      {"devices", std::move(devices)},
      {"feeds", std::move(feeds)},
      {"notes", report.forecast.guesses},
      {"limit_bytes", OrNull(report.limit)},
      {"fits", report.limit ? Json(report.fits) : Json()},
      {"largest", std::move(largest)}};
  return json.dump(2, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

}  // namespace thaw::impl
