// AudioSpectrogram and Mfcc.
#include <bit>
#include <cmath>
#include <mutex>
#include <numbers>
#include <numeric>

#include "core/op.h"
#include "kernels/audio/fourier.h"
#include "kernels/audio/ops.h"

namespace thaw::impl {
namespace {

constexpr int64_t kLongestWindow = 1 << 24;

struct Framing {
  static StatusOr<Framing> Of(const Attrs& attrs) {
    const Framing framing{attrs.Int("window_size"), attrs.Int("stride")};
    THAW_REQUIRE(framing.window >= 2 && framing.window <= kLongestWindow, "window_size is ",
                 framing.window, ", but must be from 2 to ", kLongestWindow);
    THAW_REQUIRE(framing.stride >= 1, "stride is ", framing.stride, ", but must be positive");
    return framing;
  }

  int64_t fft_length() const { return static_cast<int64_t>(std::bit_ceil<uint64_t>(window)); }
  int64_t bins() const { return fft_length() / 2 + 1; }
  int64_t FramesIn(int64_t samples) const {
    if (samples < 0) return kUnknown;
    return samples < window ? 0 : 1 + (samples - window) / stride;
  }

  int64_t window = 0;
  int64_t stride = 0;
};

class SpectrogramKernel final : public Kernel {
 public:
  Status Prepare(PrepareContext& context) override {
    THAW_ASSIGN_OR_RETURN(framing_, Framing::Of(context.attrs()));
    squared_ = context.attrs().Bool("magnitude_squared");
    hann_ = Tensor(DType::kDouble, {framing_.window});
    fourier_ = std::make_unique<Fourier>(framing_.fft_length(), false);
    for (int64_t i = 0; i < framing_.window; ++i) {  // A periodic Hann window.
      hann_.data<double>()[i] = 0.5 - 0.5 * std::cos(2 * std::numbers::pi * i / framing_.window);
    }
    return OkStatus();
  }

  Status Run(KernelContext& context) const override {
    const Tensor& audio = context.input(0);
    THAW_REQUIRE(audio.rank() == 2, "the input must be [samples, channels]");
    const int64_t channels = audio.dim(1);
    const int64_t frames = framing_.FramesIn(audio.dim(0));
    const int64_t bins = framing_.bins();
    const auto* hann = hann_.data<double>();
    auto* output = context.Allocate(0, {channels, frames, bins}).data<float>();
    context.pool().ParallelFor(channels * frames, 60.0 * bins, [&](int64_t begin, int64_t end) {
      std::vector<Complex128> frame(framing_.fft_length());
      std::vector<Complex128> spectrum(frame.size());
      for (int64_t row = begin; row < end; ++row) {
        const float* samples =
            audio.data<float>() + row % frames * framing_.stride * channels + row / frames;
        for (int64_t i = 0; i < framing_.window; ++i) frame[i] = samples[i * channels] * hann[i];
        fourier_->Transform(frame.data(), spectrum.data());
        for (int64_t bin = 0; bin < bins; ++bin) {
          const Complex128 z = spectrum[bin];
          const auto power = static_cast<float>(z.real() * z.real() + z.imag() * z.imag());
          output[row * bins + bin] = squared_ ? power : std::sqrt(power);
        }
      }
    });
    return OkStatus();
  }

 private:
  Framing framing_;
  bool squared_ = false;
  std::unique_ptr<Fourier> fourier_;
  Tensor hann_;
};

Status SpectrogramShape(ShapeContext& context) {
  THAW_ASSIGN_OR_RETURN(const Framing framing, Framing::Of(context.attrs()));
  const PartialShape& audio = context.input(0);
  context.Set(0, {audio.dim(1), framing.FramesIn(audio.dim(0)), framing.bins()});
  return OkStatus();
}

// Triangular filters, evenly spaced in mel. Each bin lies between the peaks of two
// neighbours, and is shared between them.
class MelFilterbank {
 public:
  MelFilterbank(int64_t bins, int64_t sample_rate, double lowest_hz, double highest_hz,
                int64_t channels)
      : bins_(bins), sample_rate_(sample_rate) {
    const double hz_per_bin = 0.5 * sample_rate / (bins - 1);
    const double spacing = (Mel(highest_hz) - Mel(lowest_hz)) / (channels + 1);
    const auto peak = [&](int64_t channel) { return Mel(lowest_hz) + spacing * (channel + 1); };
    const auto last_bin = static_cast<int64_t>(highest_hz / hz_per_bin);
    int64_t upper = 0;
    for (auto bin = static_cast<int64_t>(1.5 + lowest_hz / hz_per_bin); bin <= last_bin; ++bin) {
      const double mel = Mel(bin * hz_per_bin);
      while (upper < channels && peak(upper) < mel) ++upper;
      shares_.push_back({bin, upper, (peak(upper) - mel) / spacing});
    }
  }

  bool Fits(int64_t bins, int64_t sample_rate) const {
    return bins == bins_ && sample_rate == sample_rate_;
  }

  // `energies` has a spare element at each end, for the bins outside the outermost peaks.
  void Apply(const float* power, std::vector<double>& energies) const {
    std::fill(energies.begin(), energies.end(), 0);
    for (const auto& [bin, upper, lower_weight] : shares_) {
      const double magnitude = std::sqrt(double{power[bin]});
      energies[upper] += magnitude * lower_weight;
      energies[upper + 1] += magnitude - magnitude * lower_weight;
    }
  }

 private:
  struct Share {
    int64_t bin;
    int64_t upper_channel;
    double lower_weight;
  };

  static double Mel(double hz) { return 1127 * std::log1p(hz / 700); }

  int64_t bins_;
  int64_t sample_rate_;
  std::vector<Share> shares_;
};

class MfccKernel final : public Kernel {
 public:
  Status Prepare(PrepareContext& context) override {
    constexpr int64_t kMostChannels = 4096;
    lowest_hz_ = context.attrs().Float("lower_frequency_limit");
    highest_hz_ = context.attrs().Float("upper_frequency_limit");
    channels_ = context.attrs().Int("filterbank_channel_count");
    coefficients_ = context.attrs().Int("dct_coefficient_count");
    THAW_REQUIRE(lowest_hz_ >= 0 && lowest_hz_ < highest_hz_, "the frequency limits ", lowest_hz_,
                 " and ", highest_hz_, " Hz are not a range");
    THAW_REQUIRE(coefficients_ >= 1 && coefficients_ <= channels_ && channels_ <= kMostChannels,
                 "cannot make ", coefficients_, " coefficients from ", channels_,
                 " filterbank channels");
    for (int64_t k = 0; k < coefficients_; ++k) {
      for (int64_t n = 0; n < channels_; ++n) {
        dct_.push_back(std::sqrt(2.0 / channels_) *
                       std::cos(std::numbers::pi * k * (n + 0.5) / channels_));
      }
    }
    return OkStatus();
  }

  Status Run(KernelContext& context) const override {
    const Tensor& power = context.input(0);
    THAW_REQUIRE(power.rank() == 3 && power.dim(2) >= 2,
                 "the spectrogram must be [channels, frames, bins], with at least two bins");
    THAW_ASSIGN_OR_RETURN(const int64_t rate, IntScalar(context.input(1), "sample_rate"));
    const int64_t bins = power.dim(2);
    THAW_REQUIRE(rate > 0 && highest_hz_ / (0.5 * rate / (bins - 1)) < bins,
                 "upper_frequency_limit is ", highest_hz_,
                 " Hz, which is more than a sample rate of ", rate, " can hold");
    Tensor& output = context.Allocate(0, {power.dim(0), power.dim(1), coefficients_});
    if (output.size() == 0) return OkStatus();
    const std::shared_ptr<const MelFilterbank> filterbank = FilterbankFor(bins, rate);
    const double cost = 10.0 * bins + 2.0 * dct_.size();
    context.pool().ParallelFor(power.size() / bins, cost, [&](int64_t begin, int64_t end) {
      constexpr double kLeastEnergy = 1e-12;
      std::vector<double> energies(channels_ + 2);
      for (int64_t row = begin; row < end; ++row) {
        filterbank->Apply(power.data<float>() + row * bins, energies);
        for (double& energy : energies) energy = std::log(std::max(energy, kLeastEnergy));
        for (int64_t k = 0; k < coefficients_; ++k) {
          const double* basis = &dct_[k * channels_];
          output.data<float>()[row * coefficients_ + k] =
              static_cast<float>(std::inner_product(basis, basis + channels_, &energies[1], 0.0));
        }
      }
    });
    return OkStatus();
  }

 private:
  // The sample rate is an input, but it hardly ever changes.
  std::shared_ptr<const MelFilterbank> FilterbankFor(int64_t bins, int64_t rate) const {
    const std::lock_guard lock(mutex_);
    if (filterbank_ == nullptr || !filterbank_->Fits(bins, rate)) {
      filterbank_ = std::make_shared<MelFilterbank>(bins, rate, lowest_hz_, highest_hz_, channels_);
    }
    return filterbank_;
  }

  double lowest_hz_ = 0;
  double highest_hz_ = 0;
  int64_t channels_ = 0;
  int64_t coefficients_ = 0;
  std::vector<double> dct_;
  mutable std::mutex mutex_;
  mutable std::shared_ptr<const MelFilterbank> filterbank_;
};

Status MfccShape(ShapeContext& context) {
  const PartialShape& power = context.input(0);
  context.Set(0, {power.dim(0), power.dim(1), context.attrs().Int("dct_coefficient_count")});
  return OkStatus();
}

}  // namespace

void RegisterSpeechFeatureOps(Registry& registry) {
  registry.Op("AudioSpectrogram(input: float) -> (spectrogram: float)")
      .Attrs("window_size: int; stride: int; magnitude_squared: bool = false")
      .Shape(SpectrogramShape)
      .Kernel<SpectrogramKernel>();
  registry.Op("Mfcc(spectrogram: float, sample_rate: int32) -> (output: float)")
      .Attrs("upper_frequency_limit: float = 4000; lower_frequency_limit: float = 20")
      .Attrs("filterbank_channel_count: int = 40; dct_coefficient_count: int = 13")
      .Shape(MfccShape)
      .Kernel<MfccKernel>();
}

}  // namespace thaw::impl
