// The calls that thaw makes to NCCL, spelled so that no CUDA toolkit is needed to compile them.
// hardware/nccl_library.cc holds every value and signature against the real header.
#ifndef THAW_KERNELS_CUDA_DRIVER_NCCL_H_
#define THAW_KERNELS_CUDA_DRIVER_NCCL_H_

#include <cstddef>

namespace thaw::impl::gpu {

using NcclCommunicator = struct OpaqueCommunicator*;
using NcclStream = struct OpaqueNcclStream*;

struct NcclId {
  char bytes[128];
};

// NOLINTBEGIN(performance-enum-size): the library's enums are ints.
enum class NcclStatus : int { kSuccess = 0, kSystemError = 2, kInvalidArgument = 4 };
enum class NcclType : int { kFloat = 7, kDouble = 8 };
enum class NcclReduction : int { kSum = 0 };
// NOLINTEND(performance-enum-size)

// X(name without "nccl", parameters...)
#define THAW_NCCL_CALLS(X)                                                        \
  X(GetUniqueId, NcclId*)                                                         \
  X(CommInitRank, NcclCommunicator*, int ranks, NcclId, int rank)                 \
  X(AllReduce, const void* from, void* to, size_t count, NcclType, NcclReduction, \
    NcclCommunicator, NcclStream)                                                 \
  X(CommAbort, NcclCommunicator)

// NOLINTBEGIN(readability-identifier-naming, bugprone-macro-parentheses)
struct NcclApi {
#define THAW_DECLARE(name, ...) NcclStatus (*name)(__VA_ARGS__);
  THAW_NCCL_CALLS(THAW_DECLARE)
#undef THAW_DECLARE
  const char* (*GetErrorString)(NcclStatus);
};
// NOLINTEND(readability-identifier-naming, bugprone-macro-parentheses)

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_DRIVER_NCCL_H_
