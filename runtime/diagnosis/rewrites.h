// Other ways to compute what one node computes. Each gives nothing where it does not apply.
#ifndef THAW_RUNTIME_DIAGNOSIS_REWRITES_H_
#define THAW_RUNTIME_DIAGNOSIS_REWRITES_H_

#include <optional>
#include <string>

#include "runtime/diagnosis/patch.h"

namespace thaw::impl {

// Runs the op in the nearest dtypes that have a kernel.
std::optional<Patch> CastAround(const PatchSite& site, const std::vector<DTypeMiss>& misses);

// Spells DynamicPartition with Where and GatherV2, and AddV2 as Add.
std::optional<Patch> SpellWithOtherOps(const PatchSite& site);

// Spells RefSwitch, AssignAdd and AssignSub for the constant that freezing made of a variable.
std::optional<Patch> DropReference(const PatchSite& site);

// True for a node whose layout, NCHW or NCDHW, the CPU kernels of TensorFlow may refuse.
bool IsChannelsFirst(const JudgedNode& node);
std::optional<Patch> PutChannelsLast(const PatchSite& site);

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_DIAGNOSIS_REWRITES_H_
