// The reports of this folder as ASCII JSON. docs/diagnosing.md lists the keys.
#ifndef THAW_RUNTIME_MONITORING_JSON_H_
#define THAW_RUNTIME_MONITORING_JSON_H_

#include <string>

#include "runtime/monitoring/device_comparison.h"
#include "runtime/monitoring/numerics_report.h"
#include "runtime/monitoring/profile.h"

namespace thaw::impl {

std::string NumericsJson(const NumericsReport& report);
std::string ComparisonJson(const DeviceComparison& comparison);
std::string ProfileJson(const Profile& profile);
// In the Trace Event Format, which Chrome and Perfetto read.
std::string ChromeTraceJson(const Profile& profile);

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_MONITORING_JSON_H_
