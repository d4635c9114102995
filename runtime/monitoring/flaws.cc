#include "runtime/monitoring/flaws.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_format.h"
#include "core/convert.h"

namespace thaw::impl {
namespace {

template <typename T>
std::vector<Flaw> FlawsOfParts(const T* parts, int64_t size, int parts_in_element) {
  const int64_t count = size * parts_in_element;
  int64_t finite = 0;  // Counting, unlike searching, is vectorised.
  for (int64_t i = 0; i < count; ++i) finite += std::isfinite(parts[i]) ? 1 : 0;
  if (finite == count) return {};
  std::vector<Flaw> flaws(size, Flaw::kNone);
  for (int64_t i = 0; i < count; ++i) {
    if (std::isfinite(parts[i])) continue;
    const Flaw infinity = parts[i] > 0 ? Flaw::kPositiveInfinity : Flaw::kNegativeInfinity;
    Flaw& flaw = flaws[i / parts_in_element];
    flaw = std::min(flaw, std::isnan(parts[i]) ? Flaw::kNan : infinity);
  }
  return flaws;
}

std::string RealText(double value) {
  return std::isnan(value) ? "NaN" : absl::StrFormat("%.7g", value);
}

}  // namespace

std::string_view ToString(Flaw flaw) {
  constexpr std::string_view kNames[] = {"NaN", "+inf", "-inf", "finite"};
  return kNames[static_cast<int>(flaw)];
}

std::vector<Flaw> FindFlaws(const Tensor& tensor) {
  const DType dtype = tensor.dtype();
  if (!kInexact.contains(dtype)) return {};
  const Tensor host = Convert(tensor.OnHost(), kHalves.contains(dtype) ? DType::kFloat : dtype);
  const int parts = kComplexes.contains(dtype) ? 2 : 1;
  return dtype == DType::kDouble || dtype == DType::kComplex128
             ? FlawsOfParts(host.data<double>(), host.size(), parts)
             : FlawsOfParts(host.data<float>(), host.size(), parts);
}

Shape Coordinates(const Shape& shape, int64_t index) {
  Shape coordinates = shape;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    coordinates[axis] = index % shape[axis];
    index /= shape[axis];
  }
  return coordinates;
}

int64_t BroadcastIndex(const Shape& input, const Shape& output, int64_t index) {
  int64_t found = 0;
  int64_t stride = 1;
  for (int back = 1; back <= input.rank(); ++back) {
    const int64_t size = output[output.rank() - back];
    if (input[input.rank() - back] == size) {
      found += index % size * stride;
      stride *= size;
    }
    index /= size;
  }
  return found;
}

std::string ElementText(const Tensor& tensor, int64_t index) {
  if (kComplexes.contains(tensor.dtype())) {
    const auto value = Convert(tensor.View(index, {}), DType::kComplex128).scalar<Complex128>();
    return Cat(RealText(value.real()), value.imag() < 0 ? "" : "+", RealText(value.imag()), "i");
  }
  if (tensor.dtype() == DType::kBool) return Cat(tensor.data<bool>()[index]);
  return kFloats.contains(tensor.dtype()) ? RealText(RealAt(tensor, index))
                                          : Cat(IntAt(tensor, index));
}

std::string RangeText(const Tensor& tensor) {
  if (tensor.size() == 0) return "empty";
  if (tensor.size() == 1) return ElementText(tensor, 0);
  const bool is_complex = kComplexes.contains(tensor.dtype());
  const Tensor wide = Convert(tensor, is_complex ? DType::kComplex128 : DType::kDouble);
  double least = NAN;
  double greatest = NAN;
  for (const double value : std::span(wide.data<double>(), wide.bytes() / sizeof(double))) {
    least = std::fmin(least, value);
    greatest = std::fmax(greatest, value);
  }
  if (least == greatest) return Cat("all ", RealText(least));
  return Cat(is_complex ? "parts " : "", "from ", RealText(least), " to ", RealText(greatest));
}

}  // namespace thaw::impl
