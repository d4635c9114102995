#ifndef THAW_KERNELS_AUDIO_FOURIER_H_
#define THAW_KERNELS_AUDIO_FOURIER_H_

#include <cstdint>
#include <memory>
#include <vector>

#include "core/dtype.h"

namespace thaw::impl {

// The discrete Fourier transform of one length, in O(n log n) for any n. It computes in
// double, and neither direction scales its result. Threads may share one.
class Fourier {
 public:
  Fourier(int64_t length, bool inverse);
  ~Fourier();

  // `input` and `output` must not overlap.
  void Transform(const Complex128* input, Complex128* output) const;

 private:
  class Smooth;

  int64_t length_;
  std::unique_ptr<Smooth> smooth_;
  // For Bluestein's algorithm; empty where the length needs none.
  std::vector<Complex128> chirp_;
  std::vector<Complex128> filter_spectrum_;
};

}  // namespace thaw::impl

#endif  // THAW_KERNELS_AUDIO_FOURIER_H_
