#ifndef THAW_CORE_SUBNORMALS_H_
#define THAW_CORE_SUBNORMALS_H_

#include <cstdint>

namespace thaw::impl {

// While it lives, this thread's arithmetic takes subnormal numbers for zero and gives zero in their
// place, as TensorFlow's does. Many processors are a hundred times slower on them, and states and
// moments that decay pass through them.
class SubnormalsAsZero {
 public:
  SubnormalsAsZero() : added_(kFlags & ~ReadMode()) {
    if (added_ != 0) WriteMode(ReadMode() | added_);
  }
  ~SubnormalsAsZero() {
    if (added_ != 0) WriteMode(ReadMode() & ~added_);
  }
  SubnormalsAsZero(const SubnormalsAsZero&) = delete;
  SubnormalsAsZero& operator=(const SubnormalsAsZero&) = delete;

 private:
#if defined(__x86_64__)
  static constexpr uint64_t kFlags = 0x8040;  // FTZ and DAZ, in MXCSR.
  static uint64_t ReadMode() { return __builtin_ia32_stmxcsr(); }
  static void WriteMode(uint64_t mode) { __builtin_ia32_ldmxcsr(static_cast<uint32_t>(mode)); }
#elif defined(__aarch64__)
  static constexpr uint64_t kFlags = 1 << 24;  // FZ, in FPCR.
  static uint64_t ReadMode() {
    uint64_t mode = 0;
    asm volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
  }
  static void WriteMode(uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode)); }
#else
  static constexpr uint64_t kFlags = 0;
  static uint64_t ReadMode() { return 0; }
  static void WriteMode(uint64_t /*mode*/) {}
#endif

  uint64_t added_;
};

}  // namespace thaw::impl

#endif  // THAW_CORE_SUBNORMALS_H_
