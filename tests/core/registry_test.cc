#include "core/registry.h"

#include <gmock/gmock.h>

namespace thaw::impl {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

TEST(RegistryTest, BindingExpandsListsAndFillsDefaults) {
  Registry registry;
  registry.Op("Mix(values: N * T, extra: Textra, state: ref int64) -> (output: T)")
      .Attrs("N: int >= 1; T: {floats, int32} = float; Textra: list(type) = [bool, string]")
      .Attrs("mode: {'a', 'b'} = 'b'; shape: shape = [-1, 2]");
  ASSERT_TRUE(registry.status().ok());
  const OpSchema& op = *registry.FindOp("Mix");
  const OpCall call = *BindCall(op, "node", {{"N", Attr::Int(2)}});
  EXPECT_THAT(call.input_types, ElementsAre(DType::kFloat, DType::kFloat, DType::kBool,
                                            DType::kString, DType::kInt64));
  EXPECT_EQ(call.input_range("extra").first, 2);
  EXPECT_TRUE(call.input_arg(4).is_ref);
  EXPECT_EQ(ToString(call.attrs.GetShape("shape")), "[?,2]");

  const auto error_for = [&](std::string_view name, Attr value) {
    Attrs attrs = call.attrs;
    attrs.Set(name, std::move(value));
    return std::string(MessageOf(BindCall(op, "node", attrs).status()));
  };
  EXPECT_THAT(error_for("N", Attr::Int(0)), HasSubstr("must be at least 1"));
  EXPECT_THAT(error_for("N", Attr::String("2")), HasSubstr("must be one int"));
  EXPECT_THAT(error_for("T", Attr::Of(DType::kBool)), HasSubstr("is bool, but the op allows only"));
  EXPECT_THAT(error_for("mode", Attr::String("c")), HasSubstr("must be one of 'a', 'b'"));
}

TEST(RegistryTest, MistakesInDeclarationsAreKept) {
  const auto error_for = [](std::string_view signature, std::string_view attrs) {
    Registry registry;
    registry.Op("Taken()");
    registry.Op(signature).Attrs(attrs);
    return std::string(MessageOf(registry.status()));
  };
  EXPECT_THAT(error_for("Taken()", "T: type"), HasSubstr("declared twice"));
  EXPECT_THAT(error_for("New(x: U)", "T: type"), HasSubstr("needs an attribute 'U'"));
  EXPECT_THAT(error_for("New(x: T", "T: type"), HasSubstr("expected )"));
  EXPECT_THAT(error_for("New(x: T)", "T: {flaot}"), HasSubstr("not 'flaot'"));
}

}  // namespace
}  // namespace thaw::impl
