// Runs a program, and judges what comes of it.
#ifndef THAW_TESTS_FUZZ_OPS_TRIAL_H_
#define THAW_TESTS_FUZZ_OPS_TRIAL_H_

#include "runtime/observer.h"
#include "tests/fuzz/ops/program.h"

namespace thaw::impl::fuzz {

// AddressSanitizer is told to fill new memory with this, so that a result shows what nothing wrote.
inline constexpr uint8_t kUnwrittenByte = 0xbe;

struct Way {
  bool in_session = false;  // Otherwise the kernels are called directly, which is much quicker.
  bool optimize = false;
  bool with_gradients = false;
  bool on_gpu = false;     // The simulated one.
  uint32_t constants = 0;  // Bit i % 32 says that value i is a constant. The others are fed.
  int threads = 1;
  std::string folder;                    // Where the program may keep files, if anywhere.
  std::shared_ptr<RunObserver> watcher;  // Of the session.
};

// An error that a user may be given, or else INTERNAL for a fault of thaw's.
Status Try(const Program& program, const Way& way);

}  // namespace thaw::impl::fuzz

#endif  // THAW_TESTS_FUZZ_OPS_TRIAL_H_
