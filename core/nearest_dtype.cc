#include "core/nearest_dtype.h"

#include "core/text.h"

namespace thaw::impl {
namespace {

// The binary digits of precision.
int DigitsOf(DType dtype) {
  switch (dtype) {
    case DType::kBool:
      return 1;
    case DType::kBfloat16:
      return 8;
    case DType::kHalf:
      return 11;
    case DType::kFloat:
    case DType::kComplex64:
      return 24;
    case DType::kDouble:
    case DType::kComplex128:
      return 53;
    default:
      return 8 * static_cast<int>(SizeOf(dtype)) - (kSigned.contains(dtype) ? 1 : 0);
  }
}

bool AreOfOneKind(DType a, DType b) {
  const auto both = [&](DTypeSet kind) { return kind.contains(a) && kind.contains(b); };
  return both(kIntegers) || both(kFloats) || both(kComplexes);
}

bool CanStandIn(DType from, DType to) {
  return AreOfOneKind(from, to) || (from == DType::kBool && kReals.contains(to)) ||
         (kIntegers.contains(from) && kFloats.contains(to));
}

}  // namespace

bool CastIsExact(DType from, DType to) {
  if (from == to) return true;
  const bool loses_sign = kSigned.contains(from) && kUnsigned.contains(to);
  const bool loses_range = from == DType::kBfloat16 && to == DType::kHalf;
  return CanStandIn(from, to) && !loses_sign && !loses_range && DigitsOf(to) >= DigitsOf(from);
}

std::optional<int> CastDistance(DType from, DType to) {
  constexpr int kStep = 100;  // More than any dtype has digits.
  if (from == to) return 0;
  if (!CanStandIn(from, to)) return std::nullopt;
  const int kind = AreOfOneKind(from, to) ? 0 : kStep;
  if (CastIsExact(from, to)) return kind + DigitsOf(to);
  // Negative numbers are far more common than huge ones.
  const bool loses_sign = kSigned.contains(from) && kUnsigned.contains(to);
  return (loses_sign ? 5 : 3) * kStep + kind - DigitsOf(to);
}

std::optional<DType> NearestDType(DType dtype, DTypeSet choices) {
  std::optional<DType> nearest;
  for (const DType choice : choices.members()) {
    const std::optional<int> distance = CastDistance(dtype, choice);
    if (distance && (!nearest || distance < CastDistance(dtype, *nearest))) nearest = choice;
  }
  return nearest;
}

std::string DescribeDTypeMiss(std::string_view attr, DType found, DTypeSet allowed) {
  const std::optional<DType> nearest = NearestDType(found, allowed);
  return Cat(attr, " is ", found, ", but it takes ", allowed,
             nearest && allowed != *nearest ? Cat(", of which ", *nearest, " is nearest") : "");
}

}  // namespace thaw::impl
