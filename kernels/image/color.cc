// Converting and adjusting colours. Hue is in turns.
#include "core/op.h"
#include "kernels/image/register.h"

namespace thaw::impl {
namespace {

template <typename T>
using Color = std::array<T, 3>;

template <typename T>
Color<T> RgbToHsv(const Color<T>& rgb) {
  const auto [red, green, blue] = rgb;
  const T value = std::max({red, green, blue});
  const T range = value - std::min({red, green, blue});
  const T sixth = 1 / range * (T{1} / 6);
  T hue = 0;
  if (range > 0) {
    hue = red == value     ? sixth * (green - blue)
          : green == value ? sixth * (blue - red) + T{2} / 6
                           : sixth * (red - green) + T{4} / 6;
  }
  return {hue < 0 ? hue + 1 : hue, value > 0 ? range / value : 0, value};
}

// The colour of that hue whose weakest channel is `low`, and whose strongest is `low + range`.
template <typename T>
Color<T> ColorOfHue(T hue, T low, T range) {
  const T sector = hue * 6;
  const auto channel = [&](T share) { return low + range * std::clamp<T>(share, 0, 1); };
  return {channel(std::abs(sector - 3) - 1), channel(2 - std::abs(sector - 2)),
          channel(2 - std::abs(sector - 4))};
}

template <typename T>
Color<T> HsvToRgb(const Color<T>& hsv) {
  const auto [hue, saturation, value] = hsv;
  const auto [red, green, blue] = ColorOfHue(hue, 1 - saturation, saturation);
  return {red * value, green * value, blue * value};
}

Color<float> TurnHue(const Color<float>& rgb, float delta) {
  const float hue = RgbToHsv(rgb)[0] + delta;
  const auto [low, high] = std::ranges::minmax(rgb);
  return ColorOfHue(hue - std::floor(hue), low, high - low);
}

Color<float> ScaleSaturation(const Color<float>& rgb, float scale) {
  const auto [hue, saturation, value] = RgbToHsv(rgb);
  const float range = std::clamp(saturation * scale, 0.0F, 1.0F) * value;
  return ColorOfHue(hue, value - range, range);
}

template <typename T, typename Change>
Status MapColors(KernelContext& context, const Change& change) {
  constexpr double kCyclesPerPixel = 25;
  const Tensor& images = context.input(0);
  THAW_REQUIRE(images.rank() >= 1 && images.shape().back() == 3,
               "images must have 3 channels on its last axis, but has shape ", images.shape());
  const T* from = images.data<T>();
  T* to = context.AllocateOrReuse(0, images.shape(), {0}).template data<T>();
  context.pool().ParallelFor(images.size() / 3, kCyclesPerPixel, [&](int64_t first, int64_t last) {
    for (int64_t i = 3 * first; i < 3 * last; i += 3) {
      std::ranges::copy(change(Color<T>{from[i], from[i + 1], from[i + 2]}), to + i);
    }
  });
  return OkStatus();
}

template <bool kToHsv>
Status ConvertColors(KernelContext& context) {
  return Dispatch<kWideFloats>(context.output_type(0), [&]<typename T>() {
    return MapColors<T>(context, kToHsv ? RgbToHsv<T> : HsvToRgb<T>);
  });
}

// Checks the inputs of an adjustment, and returns by how much it adjusts.
StatusOr<float> ReadAdjustment(const KernelContext& context) {
  THAW_REQUIRE(context.input(0).rank() >= 3, "images must have at least 3 axes, but has shape ",
               context.input(0).shape());
  THAW_REQUIRE(context.input(1).rank() == 0, context.call().input_arg(1).name,
               " must be a scalar, but has shape ", context.input(1).shape());
  return context.input(1).scalar<float>();
}

template <Color<float> (*kAdjust)(const Color<float>&, float)>
Status AdjustColors(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const float amount, ReadAdjustment(context));
  return MapColors<float>(context, [=](const Color<float>& rgb) { return kAdjust(rgb, amount); });
}

Status AdjustContrast(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const float factor, ReadAdjustment(context));
  const Tensor& images = context.input(0);
  const int64_t channels = images.shape().back();
  const int64_t image_size = images.shape().Product(images.rank() - 3, images.rank());
  const auto* from = images.data<float>();
  auto* to = context.AllocateOrReuse(0, images.shape(), {0}).data<float>();
  for (int64_t start = 0; start < images.size(); start += image_size) {
    const int64_t end = start + image_size;
    for (int64_t c = 0; c < channels; ++c) {
      double sum = 0;
      for (int64_t i = start + c; i < end; i += channels) sum += from[i];
      const auto mean = static_cast<float>(sum * channels / image_size);
      for (int64_t i = start + c; i < end; i += channels) to[i] = (from[i] - mean) * factor + mean;
    }
  }
  return OkStatus();
}

}  // namespace

void RegisterImageColorOps(Registry& registry) {
  const auto color = [&](std::string_view signature, std::string_view type, KernelFunction kernel) {
    registry.Op(signature)
        .Attrs(type)
        .Shape(SameAsInput<>)
        .Kernel(kernel)
        .ComputeAs("T", WidenHalves);
  };
  constexpr std::string_view kAnyFloat = "T: floats = float";
  constexpr std::string_view kNarrowFloat = "T: {float16, float} = float";
  color("RGBToHSV(images: T) -> (output: T)", kAnyFloat, ConvertColors<true>);
  color("HSVToRGB(images: T) -> (output: T)", kAnyFloat, ConvertColors<false>);
  color("AdjustHue(images: T, delta: float) -> (output: T)", kNarrowFloat, AdjustColors<TurnHue>);
  color("AdjustSaturation(images: T, scale: float) -> (output: T)", kNarrowFloat,
        AdjustColors<ScaleSaturation>);
  color("AdjustContrastv2(images: T, contrast_factor: float) -> (output: T)", kNarrowFloat,
        AdjustContrast);
}

}  // namespace thaw::impl
