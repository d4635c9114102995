// A plugin that is part of the program.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "thaw/custom_op.h"
#include "thaw/thaw.h"

THAW_PLUGIN(registry) {
  registry.Op("Answer() -> (answer: int32)");
  registry.Kernel("Answer", [](thaw::plugin::KernelContext& context) {
    *context.Allocate<int32_t>(0, {}) = 42;
  });
}

namespace thaw {
namespace {

TEST(Plugin, RegistersInProcess) {
  RegisterPlugin("mine", ThawGetPlugin());
  Session session(Graph::FromBytes(R"(node { name: "a" op: "Answer" })"));
  EXPECT_THAT(session.Run({"a"})[0].ToVector<int32_t>(), testing::ElementsAre(42));
  EXPECT_THAT(
      [] { RegisterPlugin("again", ThawGetPlugin()); },
      testing::ThrowsMessage<Error>(testing::HasSubstr("by plugin 'mine' and by plugin 'again'")));
  EXPECT_THAT([] { LoadPlugin("absent.so"); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("absent.so")));
}

}  // namespace
}  // namespace thaw
