// Measures the peak of an allocator. It is off until someone asks, and then costs one test.
#ifndef THAW_CORE_MEMORY_METER_H_
#define THAW_CORE_MEMORY_METER_H_

#include <atomic>
#include <cstdint>

namespace thaw::impl {

// Counts the bytes of tensors' elements since Start. Safe from several threads.
class MemoryMeter {
 public:
  void Start() {
    live_ = 0;
    peak_ = 0;
    is_on_ = true;
  }
  void Stop() { is_on_ = false; }
  void ForgetPeak() { peak_ = live_.load(); }
  int64_t peak() const { return peak_; }

  // Negative bytes have been freed.
  void Count(int64_t bytes) {
    if (!is_on_.load(std::memory_order_relaxed)) [[likely]]
      return;
    const int64_t live = live_ += bytes;
    for (int64_t peak = peak_; live > peak && !peak_.compare_exchange_weak(peak, live);) {
    }
  }

 private:
  std::atomic<bool> is_on_ = false;
  std::atomic<int64_t> live_ = 0;
  std::atomic<int64_t> peak_ = 0;
};

// A second base of the allocators of real devices.
class Metered {
 public:
  MemoryMeter& meter() { return meter_; }

 private:
  MemoryMeter meter_;
};

}  // namespace thaw::impl

#endif  // THAW_CORE_MEMORY_METER_H_
