// What the stand-ins for cuBLAS and cuDNN share. Tests steer them through the environment:
//
//   THAW_SIM_TRACE=FILE         appends the name of each call to the file
//   THAW_SIM_FAIL=NAME:STATUS   makes that call return that number, and do nothing
//   THAW_SIM_REAL_CUDNN=1       repeats each descriptor call on the installed cuDNN
#ifndef THAW_KERNELS_CUDA_SIM_STAND_IN_H_
#define THAW_KERNELS_CUDA_SIM_STAND_IN_H_

#include <cstddef>
#include <string>

#include "kernels/cuda/sim/stream.h"

namespace thaw::impl::gpu::sim {

// A stand-in returns nothing, and throws this for a call that the library would refuse.
struct Refusal {
  int status;
  std::string reason;
};

// Traces the call, and throws where a test wants it to fail.
void BeginLibraryCall(const char* name);

// Why this thread's last call was refused.
std::string& LastRefusal();

// True where the range is empty, or aligned and within one block of the stream's GPU.
bool HoldsAligned(Stream& stream, const void* first, size_t bytes, size_t alignment);
bool Overlap(const void* a, size_t a_bytes, const void* b, size_t b_bytes);

// Makes `function`, which is a stand-in, the entry of an API table. `name` is an empty lambda.
template <auto kFunction, typename Status, typename... Params, typename Name>
void Install(Status (*&entry)(Params...), Name /*name*/) {
  entry = [](Params... params) {
    try {
      BeginLibraryCall(Name()());
      kFunction(params...);
      return Status::kSuccess;
    } catch (const Refusal& refusal) {
      LastRefusal() = refusal.reason;
      return static_cast<Status>(refusal.status);
    }
  };
}

}  // namespace thaw::impl::gpu::sim

#endif  // THAW_KERNELS_CUDA_SIM_STAND_IN_H_
