// Device code is compiled with -fsanitize=alignment, because a GPU refuses the misaligned access
// that a CPU forgives. This takes the place of the sanitizer's library.
#include "kernels/cuda/sim/misalignment.h"

#include <utility>

namespace thaw::impl::gpu::sim {
namespace {

bool saw_misalignment = false;  // Guarded by the simulator's lock, like all device code.

}  // namespace

bool TakeMisalignment() { return std::exchange(saw_misalignment, false); }

}  // namespace thaw::impl::gpu::sim

extern "C" void __ubsan_handle_type_mismatch_v1(void* /*place*/, void* /*address*/) {
  thaw::impl::gpu::sim::saw_misalignment = true;
}
