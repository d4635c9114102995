// The runtime that a graph is judged for: thaw itself, or another that a table describes.
#ifndef THAW_RUNTIME_DIAGNOSIS_TARGET_H_
#define THAW_RUNTIME_DIAGNOSIS_TARGET_H_

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "core/registry.h"
#include "runtime/diagnosis/finding.h"

namespace thaw::impl {

struct Target {
  bool SpeaksOf(const std::string& op) const;
  bool MayHaveGpu() const { return gpus != 0; }
  // Why the device that `pin` names is not there. Empty where it is, or may be.
  std::string WhyAbsent(const std::string& pin) const;
  // "thaw" or "the target", for sentences.
  std::string_view noun() const { return is_this_process ? "thaw" : "the target"; }

  std::string name;
  Registry kernels;  // A table has no schemas.
  bool is_this_process = false;
  // It has the limits of TensorFlow that no table shows, such as those of its importer.
  bool is_tensorflow = false;
  bool is_partial = false;  // Nothing is known of an op that has no kernel here.
  bool honours_pins = true;
  std::optional<int> gpus;  // Where not known, as many as the pins ask for.

  std::set<std::string> left_out;  // Ops that exist, but not in this build.
  // What only an error message tells:
  std::set<std::string> unregistered;                  // ops that it has never heard of,
  std::map<std::string, std::string> host_only_nodes;  // nodes that no GPU can run, and why,
  std::map<std::string, std::string> call_devices;     // by op, where functions that hold it ran,
  bool refuses_channels_first = false;                 // and that its CPU kernels want NHWC.
};

struct DTypeMiss {
  std::string attr;
  DType found;
  DTypeSet allowed;
  std::optional<DType> nearest;
};

struct KernelVerdict {
  bool fits() const { return !cause.has_value(); }

  std::optional<Cause> cause;
  std::string device;                  // Of the kernel that fits, or of the nearest.
  std::vector<DTypeMiss> misses;       // What sets the nearest kernel apart.
  std::vector<std::string> elsewhere;  // The types of device that have a kernel that fits.
};

// Looks for a kernel on devices of type `device`, or on any that the target has if that is empty.
KernelVerdict JudgeKernel(const Target& target, const std::string& op, const Attrs& attrs,
                          const std::string& device);

// "GPU" for "/job:a/gpu:1". Empty where the pin names no type, or cannot be read.
std::string DeviceTypeOf(const std::string& pin);

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_DIAGNOSIS_TARGET_H_
