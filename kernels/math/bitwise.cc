// Operations on the bits of integers.
#include <algorithm>
#include <bit>
#include <functional>
#include <type_traits>

#include "kernels/math/elementwise.h"
#include "kernels/math/ops.h"

namespace thaw::impl {
namespace {

// A shift outside the width of T counts as the nearest one inside it.
template <typename T>
int ShiftWithin(T places) {
  return static_cast<int>(std::clamp<T>(places, 0, 8 * sizeof(T) - 1));
}

constexpr auto kShiftedLeft = []<typename T>(T x, T places) -> T {
  return x << ShiftWithin(places);
};
constexpr auto kShiftedRight = []<typename T>(T x, T places) -> T {
  return x >> ShiftWithin(places);
};
constexpr auto kBitsSet = []<typename T>(T x) -> uint8_t {
  return std::popcount(static_cast<std::make_unsigned_t<T>>(x));
};

}  // namespace

void RegisterBitwise(Registry& registry) {
  BinaryOp<kIntegers>(registry, "BitwiseAnd(x: T, y: T) -> (z: T)", std::bit_and());
  BinaryOp<kIntegers>(registry, "BitwiseOr(x: T, y: T) -> (z: T)", std::bit_or());
  BinaryOp<kIntegers>(registry, "BitwiseXor(x: T, y: T) -> (z: T)", std::bit_xor());
  UnaryOp<kIntegers>(registry, "Invert(x: T) -> (y: T)", std::bit_not());
  ElementwiseOp(registry, "LeftShift(x: T, y: T) -> (z: T)",
                MakeBinary<kIntegers, kIntegers>(kShiftedLeft));
  ElementwiseOp(registry, "RightShift(x: T, y: T) -> (z: T)",
                MakeBinary<kIntegers, kIntegers>(kShiftedRight));
  ElementwiseOp(registry, "PopulationCount(x: T) -> (y: uint8)",
                MakeUnary<kIntegers, kIntegers>(kBitsSet));
}

}  // namespace thaw::impl
