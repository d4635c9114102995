#include "tools/watch_flags.h"

#include <cstdio>

#include "runtime/monitoring/json.h"
#include "runtime/monitoring/numerics.h"
#include "tools/terminal.h"

namespace thaw::impl {

void WatchFlags::AddTo(std::vector<Flag>& flags) {
  flags.insert(
      flags.end(),
      {{"--check-numerics", &check_numerics, "",
        "Stop at NaN or infinity, and name the node that made it"},
       {"--save-replay", &save_replay, "DIR", "Save there what repeats such a failure"},
       {"--json", &json, "", "Print the report of the check as JSON, in place of results"}});
}

Status WatchFlags::Check() const {
  THAW_REQUIRE(!check_numerics || !compare_devices,
               "give either --check-numerics or --compare-devices");
  THAW_REQUIRE(check_numerics || save_replay.empty(), "--save-replay needs --check-numerics");
  THAW_REQUIRE(check_numerics || compare_devices || !json,
               "--json is for the report of a check, such as --check-numerics");
  return OkStatus();
}

SessionOptions WatchFlags::Apply(SessionOptions options) const {
  options.check_numerics = check_numerics;
  options.compare_devices = compare_devices;
  return options;
}

void WatchFlags::PrintReport(const Session& session, bool has_passed) const {
  if (const NumericsCheck* check = NumericsCheck::Of(session)) {
    if (json && (has_passed || check->report().origin))
      std::puts(NumericsJson(check->report()).c_str());
    if (!json && has_passed) PrintNote(NumericsText(check->report()));
  }
  if (const DeviceComparer* comparer = DeviceComparer::Of(session)) {
    if (json && (has_passed || !comparer->report().divergences.empty()))
      std::puts(ComparisonJson(comparer->report()).c_str());
    if (!json && has_passed) PrintNote(ComparisonText(comparer->report()));
  }
}

}  // namespace thaw::impl
