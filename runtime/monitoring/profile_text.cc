#include <algorithm>

#include "absl/strings/str_format.h"
#include "runtime/monitoring/profile.h"

namespace thaw::impl {
namespace {

std::string Duration(double seconds) {
  if (seconds >= 1) return absl::StrFormat("%.2f s", seconds);
  if (seconds >= 1e-3) return absl::StrFormat("%.2f ms", seconds * 1e3);
  return absl::StrFormat("%.1f us", seconds * 1e6);
}

// "dense/MatMul (MatMul) + BiasAdd, Relu": fused nodes drop the scope that they share with it.
std::string RowLabel(const ProfileRow& row) {
  constexpr size_t kMostFused = 3;
  std::string label = row.name.empty() ? row.op : Cat(row.name, " (", row.op, ")");
  const std::string scope = row.name.substr(0, row.name.rfind('/') + 1);
  for (size_t i = 0; i < std::min(row.fused.size(), kMostFused); ++i) {
    const std::string& name = row.fused[i];
    label += Cat(i == 0 ? " + " : ", ", name.substr(name.starts_with(scope) ? scope.size() : 0));
  }
  if (row.fused.size() > kMostFused) label += Cat(" and ", row.fused.size() - kMostFused, " more");
  if (row.copied_bytes > 0) label += absl::StrFormat(", %.1f KiB", row.copied_bytes / 1024);
  return label;
}

void AddTable(std::vector<std::string>& lines, const Profile& profile,
              const std::vector<ProfileRow>& rows, const std::string& noun, size_t most) {
  const auto add = [&](const std::string& figures, const std::string& device,
                       const std::string& label) {
    lines.push_back(
        Cat(figures, profile.waits_for_gpu ? absl::StrFormat("  %-10s", device) : "", "  ", label));
  };
  const auto figures = [&](const ProfileRow& row) {
    const bool has_rate = row.flops > 0 && row.seconds > 0;
    return absl::StrFormat("%10s %5.1f%% %8.0f %8s", Duration(row.seconds),
                           profile.node_seconds > 0 ? 100 * row.seconds / profile.node_seconds : 0,
                           row.calls,
                           has_rate ? absl::StrFormat("%.1f", row.flops / row.seconds / 1e9) : "");
  };
  lines.emplace_back();
  add("      time  share    calls  GFLOP/s", "device", noun);
  const size_t shown = rows.size() <= most + 1 ? rows.size() : most;
  for (const ProfileRow& row : std::span(rows).first(shown)) {
    const bool is_simulated = profile.is_simulated && row.device.starts_with(kGpu);
    add(figures(row), is_simulated ? Cat(row.device, " sim") : row.device, RowLabel(row));
  }
  if (shown == rows.size()) return;
  ProfileRow rest;
  for (const ProfileRow& row : std::span(rows).subspan(shown)) {
    rest.seconds += row.seconds;
    rest.calls += row.calls;
  }
  add(figures(rest), "", Count(std::ssize(rows) - shown, "other " + noun));
}

}  // namespace

std::vector<std::string> ProfileLines(const Profile& profile) {
  constexpr size_t kMostNodes = 15;
  constexpr size_t kMostOps = 10;
  std::vector<std::string> lines = {
      Cat("A run takes ", Duration(profile.run_seconds), " (median of ", profile.runs,
          "). Timed one by one, its nodes take ", Duration(profile.node_seconds), ".")};
  if (profile.waits_for_gpu)
    lines.emplace_back("That waits for the GPU around each node, which an ordinary run does not.");
  if (profile.is_simulated)
    lines.emplace_back("The GPU is simulated: its times say nothing of a real one.");
  if (profile.nodes.empty()) return lines;
  AddTable(lines, profile, profile.nodes, "node", kMostNodes);
  AddTable(lines, profile, profile.ops, "op", kMostOps);
  return lines;
}

}  // namespace thaw::impl
