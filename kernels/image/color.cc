// Converting and adjusting colours. Hue is in turns.
#include "core/op.h"
#include "kernels/image/dual.h"
#include "kernels/image/register.h"

namespace thaw::impl {
namespace {

template <typename T>
using Color = std::array<T, 3>;

template <typename T>
Color<T> RgbToHsv(const Color<T>& rgb) {
  const auto [red, green, blue] = rgb;
  const T value = std::max({red, green, blue});
  // The orders decide which of equal channels gets a gradient, as TensorFlow does.
  const T range = value - std::min({blue, green, red});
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
  using std::abs;
  const T sector = hue * 6;
  const auto channel = [&](T share) { return low + range * std::clamp<T>(share, 0, 1); };
  return {channel(abs(sector - 3) - 1), channel(2 - abs(sector - 2)), channel(2 - abs(sector - 4))};
}

template <typename T>
Color<T> HsvToRgb(const Color<T>& hsv) {
  const auto [hue, saturation, value] = hsv;
  const auto [red, green, blue] = ColorOfHue(hue, 1 - saturation, saturation);
  return {red * value, green * value, blue * value};
}

template <typename T>
Color<T> TurnHue(const Color<T>& rgb, T delta) {
  using std::floor;
  const T hue = RgbToHsv(rgb)[0] + delta;
  const auto [low, high] = std::minmax({rgb[0], rgb[1], rgb[2]});
  return ColorOfHue(hue - floor(hue), low, high - low);
}

template <typename T>
Color<T> ScaleSaturation(const Color<T>& rgb, T scale) {
  const auto [hue, saturation, value] = RgbToHsv(rgb);
  const T range = std::clamp<T>(saturation * scale, 0, 1) * value;
  return ColorOfHue(hue, value - range, range);
}

Status RequireColors(const Tensor& images) {
  THAW_REQUIRE(images.rank() >= 1 && images.shape().back() == 3,
               "images must have 3 channels on its last axis, but has shape ", images.shape());
  return OkStatus();
}

template <typename T, typename Change>
Status MapColors(KernelContext& context, const Change& change) {
  constexpr double kCyclesPerPixel = 25;
  const Tensor& images = context.input(0);
  THAW_RETURN_IF_ERROR(RequireColors(images));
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

Status AdjustContrastGradient(GradientContext& context) {
  const Term dy = context.gradient();
  const Term images = context.input(0);
  const Term factor = context.input(1);
  const Term means = context.Op("AdjustContrastv2", {images, context.Number(0, DType::kFloat)});
  context.Set(0, context.Op("AdjustContrastv2", {dy, factor}));
  context.Set(1, context.SumLike(context.Cast(dy * (images - means), DType::kFloat), factor));
  return OkStatus();
}

Color<Dual> ToHsvIgnoringAmount(const Color<Dual>& rgb, Dual /*amount*/) { return RgbToHsv(rgb); }

// The gradients of the op that `change` names, by its images and by its amount.
Status RecolorBackward(KernelContext& context) {
  const std::string& op = context.attrs().String("change");
  const auto recolor = op == "RGBToHSV"    ? ToHsvIgnoringAmount
                       : op == "AdjustHue" ? TurnHue<Dual>
                                           : ScaleSaturation<Dual>;
  const Tensor images = Convert(context.input(0), DType::kDouble);
  const Tensor grads = Convert(context.input(2), DType::kDouble);
  THAW_RETURN_IF_ERROR(RequireColors(images));
  THAW_REQUIRE(grads.shape() == images.shape(), "images has shape ", images.shape(),
               ", but grads has shape ", grads.shape());
  const Dual amount = Dual::Variable(context.input(1).scalar<float>(), 3);
  Tensor by_images(DType::kDouble, images.shape());
  double by_amount = 0;
  for (int64_t i = 0; i < images.size(); i += 3) {
    const auto channel = [&](int c) { return Dual::Variable(images.data<double>()[i + c], c); };
    const Color<Dual> result = recolor({channel(0), channel(1), channel(2)}, amount);
    const double* grad = grads.data<double>() + i;
    const Dual sum = grad[0] * result[0] + grad[1] * result[1] + grad[2] * result[2];
    std::copy_n(sum.slopes.begin(), 3, by_images.data<double>() + i);
    by_amount += sum.slopes[3];
  }
  context.SetOutput(0, Convert(by_images, context.output_type(0)));
  context.SetOutput(1, Tensor::Scalar(static_cast<float>(by_amount)));
  return OkStatus();
}

Status RecolorBackwardShape(ShapeContext& context) {
  context.Set(0, context.input(0));
  context.Set(1, PartialShape::Scalar());
  return OkStatus();
}

Status RecolorGradient(GradientContext& context) {
  const Term amount =
      context.num_inputs() > 1 ? context.input(1) : context.Number(0, DType::kFloat);
  const std::vector<Term> grads =
      context.Ops("_RecolorGrad", {context.input(0), amount, context.gradient()},
                  {{"change", Attr::String(context.call().op->name)}});
  for (int i = 0; i < context.num_inputs(); ++i) context.Set(i, grads[i]);
  return OkStatus();
}

}  // namespace

void RegisterImageColorOps(Registry& registry) {
  const auto color = [&](std::string_view signature, std::string_view type, KernelFunction kernel,
                         GradientFunction gradient) {
    registry.Op(signature)
        .Attrs(type)
        .Shape(SameAsInput<>)
        .Kernel(kernel)
        .ComputeAs("T", WidenHalves)
        .Gradient(gradient);
  };
  constexpr std::string_view kAnyFloat = "T: floats = float";
  constexpr std::string_view kNarrowFloat = "T: {float16, float} = float";
  color("RGBToHSV(images: T) -> (output: T)", kAnyFloat, ConvertColors<true>, RecolorGradient);
  // TensorFlow declares this one not differentiable.
  color("HSVToRGB(images: T) -> (output: T)", kAnyFloat, ConvertColors<false>, NoGradient);
  color("AdjustHue(images: T, delta: float) -> (output: T)", kNarrowFloat,
        AdjustColors<TurnHue<float>>, RecolorGradient);
  color("AdjustSaturation(images: T, scale: float) -> (output: T)", kNarrowFloat,
        AdjustColors<ScaleSaturation<float>>, RecolorGradient);
  color("AdjustContrastv2(images: T, contrast_factor: float) -> (output: T)", kNarrowFloat,
        AdjustContrast, AdjustContrastGradient);
  registry
      .Op("_RecolorGrad(images: T, amount: float, grads: T) -> (by_images: T, by_amount: float)")
      .Attrs("T: floats; change: {'RGBToHSV', 'AdjustHue', 'AdjustSaturation'}")
      .Shape(RecolorBackwardShape)
      .Kernel(RecolorBackward);
}

}  // namespace thaw::impl
