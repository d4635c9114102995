#include "graph/placer.h"

#include <gmock/gmock.h>

namespace thaw::impl {
namespace {

using ::testing::HasSubstr;

// Two GPUs whose kernels take only float, and a CPU whose kernels take all numbers.
class PlacerTest : public ::testing::Test {
 protected:
  PlacerTest() : graph_(registry_) {
    Declare("Make", "() -> (y: T)");
    Declare("Open", "() -> (handle: resource)");
    Declare("Use", "(handle: resource) -> (same: resource)");
    Declare("Backprop", "(reserve: T) -> (y: T)").PrivateInput("reserve");
  }

  Node* Add(std::string_view op, std::string name, DType dtype, std::string pin = "",
            Node* input = nullptr) {
    Node* node = graph_.Add(*BindCall(*registry_.FindOp(op), std::move(name), TypeAttr(dtype)));
    node->pin = std::move(pin);
    if (input != nullptr) node->inputs = {input->output()};
    return node;
  }

  PlacementReport TryStrictly() { return TryToPlace(graph_, devices_, {.strict = true}); }

  // The device, or the error.
  std::string DeviceOf(const Node* node, bool strict = false) {
    const auto placements = Place(graph_, devices_, {.strict = strict});
    if (!placements.ok()) return std::string(MessageOf(placements.status()));
    return ToString(devices_[(*placements)[node->id].device]);
  }

  std::string PlaceOne(DType dtype, const std::string& pin, bool strict) {
    graph_ = Graph(registry_);
    return DeviceOf(Add("Make", "node", dtype, pin), strict);
  }

 private:
  OpBuilder Declare(const std::string& op, std::string_view args) {
    registry_.AddKernel({.op = op, .device = "GPU", .constraints = {{"T", DType::kFloat}}});
    OpBuilder builder = registry_.Op(Cat(op, args));
    builder.Attrs("T: type").Only("T", kNumbers).Kernel([](KernelContext&) { return OkStatus(); });
    return builder;
  }

  Registry registry_;
  Graph graph_;
  const std::vector<DeviceName> devices_ = {{"GPU", 0}, {"GPU", 1}, {"CPU", 0}};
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

TEST_F(PlacerTest, BackpropStaysWithItsForwardOp) {
  Node* forward = Add("Make", "forward", DType::kFloat, "/gpu:1");
  EXPECT_EQ(DeviceOf(Add("Backprop", "backward", DType::kFloat, "/cpu:0", forward)), "GPU:1");
  EXPECT_THAT(DeviceOf(forward, true), HasSubstr("shares a private buffer with node 'backward'"));
}

TEST_F(PlacerTest, ReportsEveryFaultWithTheChainFromTheNearestPin) {
  Node* far = Add("Open", "far", DType::kFloat, "/gpu:1");
  Node* near = Add("Use", "near", DType::kFloat, "/device:GPU:*",
                   Add("Use", "between", DType::kFloat, "", far));
  const Node* first = Add("Use", "first", DType::kInt32, "", near);
  const Node* second = Add("Use", "second", DType::kInt32, "", far);
  const std::vector<PlacementProblem> problems = TryStrictly().problems;
  ASSERT_EQ(problems.size(), 2);
  EXPECT_EQ(problems[0].kind, PlacementProblem::Kind::kNoKernelAtPin);
  EXPECT_EQ(std::pair(problems[0].origin, problems[0].node),
            std::pair(&std::as_const(*near), first));
  EXPECT_EQ(problems[0].chain.size(), 1);
  EXPECT_EQ(problems[0].lookup.rejections.size(), 2);
  EXPECT_EQ(problems[1].node, second);
  EXPECT_EQ(problems[1].pin, "/gpu:1");
}

// Recursion would overflow the stack here, and quadratic time would take hours.
TEST_F(PlacerTest, TakesAVeryDeepGraph) {
  constexpr int kNodes = 200'000;
  Node* last = Add("Open", "first", DType::kFloat, "/gpu:1");
  for (int i = 1; i < kNodes; ++i) {
    last = Add("Use", "use", i % 100 == 99 ? DType::kInt32 : DType::kFloat, "", last);
  }
  const std::vector<PlacementProblem> problems = TryStrictly().problems;
  ASSERT_EQ(problems.size(), kNodes / 100);
  EXPECT_TRUE(problems.back().is_chain_cut);
  EXPECT_EQ(problems.back().origin->name(), "first");
}

}  // namespace
}  // namespace thaw::impl
