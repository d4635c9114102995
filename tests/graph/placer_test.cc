#include "graph/placer.h"

#include <gmock/gmock.h>

namespace thaw::impl {
namespace {

using ::testing::HasSubstr;

// Two GPUs whose one kernel takes only float, and a CPU that takes all numbers.
class PlacerTest : public ::testing::Test {
 protected:
  PlacerTest() {
    registry_.Op("Make() -> (y: T)")
        .Attrs("T: type")
        .Only("T", kNumbers)
        .Kernel([](KernelContext& /*context*/) { return OkStatus(); });
    registry_.AddKernel({.op = "Make", .device = "GPU", .constraints = {{"T", DType::kFloat}}});
  }

  // The device, or the error.
  std::string PlaceOne(DType dtype, const std::string& pin, bool strict) {
    Graph graph(registry_);
    graph.Add(*BindCall(*registry_.FindOp("Make"), "node", TypeAttr(dtype)))->pin = pin;
    const std::vector<DeviceName> devices = {{"GPU", 0}, {"GPU", 1}, {"CPU", 0}};
    const auto placements = Place(graph, devices, strict);
    if (!placements.ok()) return std::string(MessageOf(placements.status()));
    return ToString(devices[placements->front().device]);
  }

 private:
  Registry registry_;
};

TEST_F(PlacerTest, TakesTheFirstDeviceWithAKernel) {
  EXPECT_EQ(PlaceOne(DType::kFloat, "", false), "GPU:0");
  EXPECT_EQ(PlaceOne(DType::kInt32, "", false), "CPU:0");
}

TEST_F(PlacerTest, FollowsPinsInEverySpelling) {
  EXPECT_EQ(PlaceOne(DType::kFloat, "/gpu:1", true), "GPU:1");
  EXPECT_EQ(PlaceOne(DType::kFloat, "/job:localhost/replica:0/task:0/device:GPU:1", true), "GPU:1");
  EXPECT_EQ(PlaceOne(DType::kFloat, "/device:CPU:*", true), "CPU:0");
  EXPECT_EQ(PlaceOne(DType::kFloat, "/job:worker/device:GPU:1", false), "GPU:1");
}

TEST_F(PlacerTest, PinWithoutAKernelIsAHintUnlessStrict) {
  EXPECT_EQ(PlaceOne(DType::kInt32, "/gpu:1", false), "CPU:0");
  EXPECT_THAT(PlaceOne(DType::kInt32, "/gpu:1", true),
              HasSubstr("T is int32, but it takes {float32}"));
  EXPECT_THAT(PlaceOne(DType::kFloat, "/gpu:2", true),
              HasSubstr("only devices are GPU:0, GPU:1, CPU:0"));
}

TEST_F(PlacerTest, MissGivesAReasonForEachKernel) {
  const std::string error = PlaceOne(DType::kString, "", false);
  EXPECT_THAT(error, HasSubstr("its GPU kernel: it runs only on GPU; T is string"));
  EXPECT_THAT(error, HasSubstr("its CPU kernel: T is string"));
}

}  // namespace
}  // namespace thaw::impl
