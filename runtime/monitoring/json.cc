#include "runtime/monitoring/json.h"

#include <map>
#include <nlohmann/json.hpp>

namespace thaw::impl {
namespace {

using Json = nlohmann::ordered_json;

std::string Dump(const Json& json, int indent = 2) {
  return json.dump(indent, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

Json RowsJson(const std::vector<ProfileRow>& rows, double total_seconds) {
  Json list = Json::array();
  for (const ProfileRow& row : rows) {
    Json& json = list.emplace_back();
    json["name"] = row.name.empty() ? row.op : row.name;
    json["op"] = row.op;
    json["fused"] = row.fused;
    json["device"] = row.device;
    json["seconds"] = row.seconds;
    json["share"] = total_seconds > 0 ? row.seconds / total_seconds : 0;
    json["calls"] = row.calls;
    json["flops"] = row.flops > 0 ? Json(row.flops) : Json();
    json["gflops_per_second"] = row.flops > 0 ? Json(row.flops / row.seconds / 1e9) : Json();
    json["copied_bytes"] = row.copied_bytes;
  }
  return list;
}

Json TextOrNull(const std::string& text) { return text.empty() ? Json() : Json(text); }

// What an Origin and a Divergence both have.
template <typename Finding>
Json PlaceJson(const Finding& finding) {
  Json json;
  json["node"] = finding.node;
  json["op"] = TextOrNull(finding.op);
  json["device"] = TextOrNull(finding.device);
  json["iterations"] = Json::array();
  for (const auto& [loop, index] : finding.iterations) {
    Json& iteration = json["iterations"].emplace_back();
    iteration["loop"] = loop;
    iteration["index"] = index;
  }
  json["output"] = TextOrNull(finding.output);
  json["type"] = finding.type;
  json["element"] = std::vector(finding.element.begin(), finding.element.end());
  json["count"] = finding.count;
  return json;
}

Json OriginJson(const Origin& origin) {
  Json json = PlaceJson(origin);
  json["kind"] = ToString(origin.kind);
  json["value"] = ToString(origin.flaw);
  json["forward_node"] = TextOrNull(ForwardNodeOf(origin.node));
  json["inputs"] = Json::array();
  for (const InputValue& input : origin.inputs) {
    Json& entry = json["inputs"].emplace_back();
    entry["name"] = input.name;
    entry["type"] = input.type;
    entry["value"] = TextOrNull(input.value);
    entry["range"] = TextOrNull(input.range);
  }
  json["masked_by"] = TextOrNull(origin.masked_by);
  return json;
}

}  // namespace

std::string NumericsJson(const NumericsReport& report) {
  Json json;
  json["ok"] = !report.origin;
  json["step"] = report.step;
  json["origin"] = report.origin ? OriginJson(*report.origin) : Json();
  json["became_nan_at"] = TextOrNull(report.became_nan_at);
  json["reaches"] = TextOrNull(report.reaches);
  json["masked"] = Json::array();
  for (const Origin& origin : report.masked) json["masked"].push_back(OriginJson(origin));
  json["text"] = NumericsText(report);
  return Dump(json);
}

std::string ComparisonJson(const DeviceComparison& comparison) {
  Json json;
  json["ok"] = comparison.divergences.empty();
  json["compared"] = comparison.compared;
  json["skipped"] = Json::object();
  for (const auto& [op, count] : comparison.skipped) json["skipped"][op] = count;
  json["divergences"] = Json::array();
  for (const Divergence& divergence : comparison.divergences) {
    Json& entry = json["divergences"].emplace_back(PlaceJson(divergence));
    entry["on_device"] = divergence.on_device;
    entry["on_cpu"] = divergence.on_cpu;
  }
  json["text"] = ComparisonText(comparison);
  return Dump(json);
}

std::string ProfileJson(const Profile& profile) {
  Json json;
  json["runs"] = profile.runs;
  json["run_seconds"] = profile.run_seconds;
  json["node_seconds"] = profile.node_seconds;
  json["waits_for_gpu"] = profile.waits_for_gpu;
  json["simulated"] = profile.is_simulated;
  json["nodes"] = RowsJson(profile.nodes, profile.node_seconds);
  json["ops"] = RowsJson(profile.ops, profile.node_seconds);
  return Dump(json);
}

std::string ChromeTraceJson(const Profile& profile) {
  Json events = Json::array();
  const auto add = [&](const std::string& name, const char* phase, size_t track) -> Json& {
    Json& json = events.emplace_back();
    json["name"] = name;
    json["ph"] = phase;
    json["pid"] = 1;
    json["tid"] = track;
    return json;
  };
  std::map<std::string, size_t> tracks;
  for (const TraceEvent& event : profile.trace) {
    const ProfileRow* row = event.row >= 0 ? &profile.nodes[event.row] : nullptr;
    const std::string track = row != nullptr ? row->device : "left out";
    const auto [entry, is_new] = tracks.try_emplace(track, tracks.size() + 1);
    if (is_new) {
      const bool is_simulated = profile.is_simulated && track.starts_with(kGpu);
      add("thread_name", "M", entry->second)["args"]["name"] =
          Cat(track, is_simulated ? " (simulated)" : "");
    }
    Json& json =
        add(row != nullptr ? row->name : Count(event.calls, "more call"), "X", entry->second);
    json["ts"] = event.start * 1e6;
    json["dur"] = event.seconds * 1e6;
    if (row == nullptr) continue;
    json["cat"] = row->op;
    if (!row->fused.empty()) json["args"]["fused"] = row->fused;
  }
  Json trace;
  trace["traceEvents"] = std::move(events);
  return Dump(trace, /*indent=*/-1);
}

}  // namespace thaw::impl
