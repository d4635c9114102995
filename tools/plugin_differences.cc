#include "tools/plugin_differences.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "core/convert.h"

namespace thaw::impl {
namespace {

struct Slope {
  double value = 0;
  double noise = 0;  // How far rounding may have moved it.
};

// Of the weighted sum of one output, along one element of one input.
StatusOr<Slope> MeasureSlope(const OpTrial& trial, const OpProbe& forward,
                             const OpProbe::Gradient& path, const Tensor& weights, int64_t element,
                             double step, double rounding) {
  const Tensor& input = trial.inputs[path.input];
  const double centre = RealAt(input, element);
  double at[2];
  Tensor outputs[2];
  for (const int side : {0, 1}) {
    Tensor moved = Convert(input, DType::kDouble).Clone();
    moved.data<double>()[element] += (side == 0 ? -step : step) * std::max(std::abs(centre), 1.0);
    std::vector<Tensor> inputs = trial.inputs;
    inputs[path.input] = Convert(moved, input.dtype());
    at[side] = RealAt(inputs[path.input], element);
    THAW_ASSIGN_OR_RETURN(const auto results, forward.Run(inputs));
    outputs[side] = Convert(results[path.output], DType::kDouble);
    THAW_REQUIRE(outputs[side].shape() == weights.shape(), "a small step changes a shape");
  }
  double rise = 0;
  double squares = 0;
  for (int64_t i = 0; i < weights.size(); ++i) {
    const double low = outputs[0].data<double>()[i];
    const double high = outputs[1].data<double>()[i];
    if (low == high) continue;
    const double weight = weights.data<double>()[i];
    rise += weight * (high - low);
    squares += weight * weight * high * high;
  }
  constexpr double kRoundingsPerOutput = 4;
  const double run = at[1] - at[0];
  return Slope{rise / run, kRoundingsPerOutput * rounding * std::sqrt(squares) / run};
}

// All of a small tensor. Otherwise a sample that has its ends, where loops go wrong.
std::vector<int64_t> ElementsToMove(int64_t size) {
  constexpr int64_t kMost = 48;
  std::vector<int64_t> elements(std::min(size, kMost));
  std::iota(elements.begin(), elements.end(), 0);
  if (size <= kMost) return elements;
  std::minstd_rand random;
  for (int64_t i = 1; i < kMost; ++i) elements[i] = static_cast<int64_t>(random() % size);
  elements.back() = size - 1;
  return elements;
}

}  // namespace

std::string PositionOf(int64_t element, const Shape& shape) {
  Shape position = shape;
  for (int axis = shape.rank(); axis-- > 0; element /= shape[axis]) {
    position[axis] = element % shape[axis];
  }
  return Cat(position);
}

Status CompareWithDifferences(const OpTrial& trial, const OpProbe& forward,
                              const OpProbe::Gradient& path, const Tensor& weights,
                              const Tensor& claimed) {
  const Tensor& input = trial.inputs[path.input];
  THAW_REQUIRE(claimed.shape() == input.shape(), "is ", claimed, ", but the input is ", input);
  const bool is_double = input.dtype() == DType::kDouble && weights.dtype() == DType::kDouble;
  const double rounding =
      is_double ? std::numeric_limits<double>::epsilon() : std::numeric_limits<float>::epsilon();
  const double tolerance = is_double ? 1e-5 : 3e-3;
  const double first_step = is_double ? 1e-5 : 1e-2;
  const Tensor wide_weights = Convert(weights, DType::kDouble);
  const Tensor wide = Convert(claimed, DType::kDouble);
  double largest = 0;
  for (const double value : wide.values<double>()) {
    if (std::isfinite(value)) largest = std::max(largest, std::abs(value));
  }

  for (const int64_t element : ElementsToMove(input.size())) {
    const double value = wide.data<double>()[element];
    std::optional<double> first;
    bool agrees = false;
    // A long step may cross a kink or feel a curve, and a short one drowns in rounding.
    for (const double step : {first_step, first_step / 4, first_step / 16}) {
      THAW_ASSIGN_OR_RETURN(const Slope slope, MeasureSlope(trial, forward, path, wide_weights,
                                                            element, step, rounding));
      if (!first) first = slope.value;
      agrees = std::abs(value - slope.value) <=
               tolerance * std::max(std::abs(slope.value), largest / 10) + slope.noise;
      if (agrees) break;
    }
    THAW_REQUIRE(agrees, "is ", static_cast<float>(value), " at ",
                 PositionOf(element, input.shape()), ", but finite differences give ",
                 static_cast<float>(*first));
  }
  return OkStatus();
}

}  // namespace thaw::impl
