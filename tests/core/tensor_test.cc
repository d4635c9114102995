#include "core/tensor.h"

#include <gtest/gtest.h>

#include <cmath>

#include "core/convert.h"

namespace thaw::impl {
namespace {

TEST(ShapeTest, GrowsPastItsInlineRank) {
  Shape shape;
  for (int64_t size = 1; size <= 9; ++size) shape.push_back(size);
  Shape copy = shape;
  copy.Erase(0);
  copy.Insert(8, 10);
  EXPECT_EQ(shape.num_elements(), 362880);
  EXPECT_EQ(ToString(copy), "[2,3,4,5,6,7,8,9,10]");
}

TEST(TensorTest, RefusesSizesThatCannotExist) {
  const auto code_for = [](const Shape& shape) {
    return Catching([&] { return StatusOr<Tensor>(Tensor(DType::kFloat, shape)); }).status().code();
  };
  EXPECT_EQ(code_for({-1}), StatusCode::kInvalidArgument);
  EXPECT_EQ(code_for({int64_t{1} << 40, int64_t{1} << 40}), StatusCode::kInvalidArgument);
  EXPECT_EQ(code_for({int64_t{1} << 50}), StatusCode::kResourceExhausted);
  EXPECT_EQ(code_for({int64_t{1} << 40, int64_t{1} << 40, 0}), StatusCode::kInvalidArgument);
  EXPECT_EQ(code_for({int64_t{1} << 32, 0}), StatusCode::kOk);
}

TEST(TensorTest, OnlyASoleOwnerIsExclusive) {
  Tensor whole = Tensor::Vector<std::string>({"a", "b"});
  const Tensor last = whole.Row(1);
  EXPECT_FALSE(last.is_exclusive());
  whole.Reset();
  EXPECT_TRUE(last.is_exclusive());
  EXPECT_EQ(last.scalar<std::string>(), "b");

  const float value = 1;
  const Tensor borrowed = Tensor::Borrow(DType::kFloat, {}, &value);
  EXPECT_FALSE(borrowed.is_exclusive());
  EXPECT_NE(borrowed.Retained().data<float>(), &value);
}

TEST(ShapeTest, RefusesARankThatWouldOverflow) {
  EXPECT_THROW(Shape::Filled(INT32_MAX, 1), StatusError);
}

TEST(HalfTest, EveryValueSurvivesAFloatAndTiesGoToEven) {
  const auto value_of = [](uint16_t bits) { return static_cast<float>(std::bit_cast<Half>(bits)); };
  for (uint16_t bits = 0; bits < 0x7bff; ++bits) {
    ASSERT_EQ(Half(-value_of(bits)).bits, bits | 0x8000);
    ASSERT_EQ(Half((value_of(bits) + value_of(bits + 1)) / 2).bits, bits + bits % 2);
  }
  EXPECT_TRUE(std::isinf(static_cast<float>(Half(65520))));
  EXPECT_TRUE(std::isnan(static_cast<float>(Half(NAN))));
}

TEST(ConvertTest, FloatsOutOfRangeAreDefined) {
  const Tensor ints = Convert(Tensor::Vector<float>({-1.9F, 3e10F, NAN}), DType::kInt32);
  EXPECT_EQ(ToDims(ints), Shape({-1, INT32_MIN, INT32_MIN}));
}

}  // namespace
}  // namespace thaw::impl
