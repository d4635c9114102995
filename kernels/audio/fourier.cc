#include "kernels/audio/fourier.h"

#include <bit>
#include <kissfft/kissfft.hh>
#include <numbers>

namespace thaw::impl {
namespace {

// KISS FFT is quadratic in any larger prime factor, and then not safe to share.
bool HasOnlySmallFactors(int64_t length) {
  for (int64_t factor : {2, 3, 5}) {
    while (length % factor == 0) length /= factor;
  }
  return length == 1;
}

}  // namespace

class Fourier::Smooth : public kissfft<double> {
  using kissfft::kissfft;
};

// Bluestein: as 2jk = j^2 + k^2 - (k - j)^2, a transform of any length is a convolution
// with a chirp, which a transform of a longer, smooth length computes.
Fourier::Fourier(int64_t length, bool inverse) : length_(length) {
  if (length <= 1) return;
  if (HasOnlySmallFactors(length)) {
    smooth_ = std::make_unique<Smooth>(length, inverse);
    return;
  }
  const size_t padded = std::bit_ceil(static_cast<size_t>(2 * length - 1));
  smooth_ = std::make_unique<Smooth>(padded, false);
  std::vector<Complex128> filter(padded);
  for (int64_t k = 0; k < length; ++k) {
    const double turns = static_cast<double>(k * k % (2 * length)) / static_cast<double>(length);
    chirp_.push_back(std::polar(1.0, (inverse ? 1 : -1) * std::numbers::pi * turns));
    filter[k] = filter[(padded - k) % padded] = std::conj(chirp_[k]) / static_cast<double>(padded);
  }
  filter_spectrum_.resize(padded);
  smooth_->transform(filter.data(), filter_spectrum_.data());
}

Fourier::~Fourier() = default;

void Fourier::Transform(const Complex128* input, Complex128* output) const {
  if (length_ == 1) *output = *input;
  if (length_ <= 1) return;
  if (chirp_.empty()) return smooth_->transform(input, output);
  std::vector<Complex128> signal(filter_spectrum_.size());
  std::vector<Complex128> spectrum(signal.size());
  for (int64_t k = 0; k < length_; ++k) signal[k] = input[k] * chirp_[k];
  smooth_->transform(signal.data(), spectrum.data());
  // Conjugating before and after makes the forward transform an inverse one.
  for (size_t k = 0; k < spectrum.size(); ++k)
    spectrum[k] = std::conj(spectrum[k] * filter_spectrum_[k]);
  smooth_->transform(spectrum.data(), signal.data());
  for (int64_t k = 0; k < length_; ++k) output[k] = std::conj(signal[k]) * chirp_[k];
}

}  // namespace thaw::impl
