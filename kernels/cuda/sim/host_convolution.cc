#include "kernels/cuda/sim/host_convolution.h"

#include <algorithm>
#include <vector>

#include "kernels/cuda/launch/elements.h"
#include "kernels/cuda/sim/host_gemm.h"

namespace thaw::impl::gpu::sim {
namespace {

using enum HostConvolution::Part;

// Works on widened copies that have the channels last.
template <typename T>
class PatchProducts {
 public:
  explicit PatchProducts(const HostConvolution& problem)
      : problem_(problem), reads_(problem.sizes[kFilter][1]), width_(Pixels(kFilter) * reads_) {}

  void Run() {
    const auto result = problem_.result;
    for (const auto part : {kInput, kFilter, kOutput}) {
      values_[part].resize(problem_.sizes[part][0] * problem_.sizes[part][1] * Pixels(part));
      if (part == result) continue;
      ForEachElement(part, [&](T& value, int64_t at) {
        value = Load<T>(problem_.data[part], problem_.dtype, at);
      });
    }
    constexpr int64_t kPatchesAtOnce = 128;
    const int64_t pixels = problem_.sizes[kOutput][0] * Pixels(kOutput);
    for (int64_t first = 0; first < pixels; first += kPatchesAtOnce) {
      for (int64_t group = 0; group < groups(); ++group) {
        Multiply(first, std::min(kPatchesAtOnce, pixels - first), group);
      }
    }
    ForEachElement(result, [&](T& value, int64_t at) {
      value *= problem_.alpha;
      if (problem_.beta != 0) {
        value += problem_.beta * Load<T>(problem_.data[result], problem_.dtype, at);
      }
      Store(problem_.data[result], problem_.dtype, at, value);
    });
  }

 private:
  int64_t Pixels(int part) const {
    return problem_.sizes[part][2] * problem_.sizes[part][3] * problem_.sizes[part][4];
  }
  int64_t groups() const { return problem_.sizes[kInput][1] / reads_; }

  // Calls `body(copy, index in the caller's tensor)`.
  template <typename Body>
  void ForEachElement(int part, const Body& body) {
    const int64_t channels = problem_.sizes[part][1];
    const int64_t pixels = Pixels(part);
    int64_t i = 0;
    for (int64_t image = 0; image < problem_.sizes[part][0]; ++image) {
      for (int64_t pixel = 0; pixel < pixels; ++pixel) {
        for (int64_t c = 0; c < channels; ++c, ++i) {
          body(values_[part][i],
               problem_.channels_last ? i : (image * channels + c) * pixels + pixel);
        }
      }
    }
  }

  // The input pixel that a tap of an output pixel reads, or -1 for padding.
  int64_t SourceOf(int64_t pixel, int64_t tap) const {
    int64_t source = 0;
    int64_t step = 1;
    for (int axis = 2; axis >= 0; --axis) {
      const auto size = [&](int part) { return problem_.sizes[part][axis + 2]; };
      const int64_t at = pixel % size(kOutput) * problem_.strides[axis] - problem_.pads[axis] +
                         tap % size(kFilter) * problem_.dilations[axis];
      if (at < 0 || at >= size(kInput)) return -1;
      source += at * step;
      step *= size(kInput);
      pixel /= size(kOutput);
      tap /= size(kFilter);
    }
    return source + pixel * step;
  }

  // Copies the input to the patches, or else adds them to it.
  void MovePatches(int64_t first, int64_t count, int64_t group, bool gathers) {
    T* patch = patches_.data();
    for (int64_t pixel = first; pixel < first + count; ++pixel) {
      for (int64_t tap = 0; tap < Pixels(kFilter); ++tap, patch += reads_) {
        const int64_t source = SourceOf(pixel, tap);
        if (source < 0) continue;
        T* input = values_[kInput].data() + (source * groups() + group) * reads_;
        if (gathers) std::copy_n(input, reads_, patch);
        for (int64_t c = 0; !gathers && c < reads_; ++c) input[c] += patch[c];
      }
    }
  }

  void Multiply(int64_t first, int64_t count, int64_t group) {
    const int64_t channels = problem_.sizes[kOutput][1];
    const int64_t writes = channels / groups();
    T* filter = values_[kFilter].data() + group * writes * width_;
    T* output = values_[kOutput].data() + first * channels + group * writes;
    patches_.assign(count * width_, 0);
    T* patches = patches_.data();
    if (problem_.result == kInput) {
      AddProduct(count, width_, writes, {output, channels, 1}, {filter, width_, 1}, patches,
                 width_);
      return MovePatches(first, count, group, false);
    }
    MovePatches(first, count, group, true);
    if (problem_.result == kOutput) {
      AddProduct(count, writes, width_, {patches, width_, 1}, {filter, 1, width_}, output,
                 channels);
    } else {
      AddProduct(writes, width_, count, {output, 1, channels}, {patches, width_, 1}, filter,
                 width_);
    }
  }

  const HostConvolution& problem_;
  const int64_t reads_;
  const int64_t width_;  // Of a patch.
  std::array<std::vector<T>, 3> values_;
  std::vector<T> patches_;
};

}  // namespace

void Compute(const HostConvolution& convolution) {
  if (convolution.dtype == DType::kDouble) return PatchProducts<double>(convolution).Run();
  PatchProducts<float>(convolution).Run();
}

}  // namespace thaw::impl::gpu::sim
