// The stated limits, which keep a model or a file from exhausting the machine.
// Each is set by an environment variable; docs/reliability.md lists them.
#ifndef THAW_CORE_LIMITS_H_
#define THAW_CORE_LIMITS_H_

#include <cstdint>
#include <string_view>

#include "core/status.h"

namespace thaw::impl {

enum class Limit : uint8_t {
  kMemory,            // Bytes that the whole process holds.
  kTensorSize,        // Bytes of one tensor.
  kDecompressedSize,  // Bytes that one compressed file or string unpacks to.
  kFoldedSize,        // Bytes that constant folding adds to one plan.
  kInlinedNodes,      // Nodes that the calls of one plan expand to.
  kFunctionDepth,     // Calls within calls.
  kBranchDepth,       // Conditions that a node runs under.
  kTextDepth,         // Brackets within brackets, in any text that thaw parses.
};

// Reads the environment each time, so that a program can change a limit as it goes: keep it out
// of inner loops. At most 2^62, so that adding to it is safe. Never allocates.
int64_t ValueOf(Limit limit);

// RESOURCE_EXHAUSTED, with `problem` as the start of the first sentence:
// "'x.npy' unpacks to 9.0 GiB, which is over the limit of 8.0 GiB. To raise it, set ...".
[[gnu::cold]] Status OverLimit(Limit limit, std::string_view problem);

// An error for any THAW_MAX_ variable that is misspelt or malformed, which ValueOf ignores.
Status CheckLimitSettings();

}  // namespace thaw::impl

#endif  // THAW_CORE_LIMITS_H_
