// The comparison of devices must find a kernel that is planted wrong, and blame no other.
#include "runtime/monitoring/device_comparison.h"

#include <gmock/gmock.h>

#include "api/internal/open.h"
#include "graph/formats/load.h"

namespace thaw::impl {
namespace {

using ::testing::HasSubstr;

constexpr char kChainGraph[] = R"(
  node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }
  node { name: "before" op: "Square" input: "x" attr { key: "T" value { type: DT_FLOAT } } }
  node { name: "wrong" op: "Sqrt" input: "before" attr { key: "T" value { type: DT_FLOAT } } }
  node { name: "after" op: "Exp" input: "wrong" attr { key: "T" value { type: DT_FLOAT } } })";

class ForwardingKernel : public Kernel {
 public:
  Status Run(KernelContext& context) const override {
    context.SetOutput(0, context.TakeInput(0));
    return OkStatus();
  }
};

TEST(DeviceComparisonTest, NamesOnlyThePlantedKernel) {
  SessionOptions options{.gpus = "sim:1", .compare_devices = true};
  Machine machine = *OpenMachine(options);
  const auto registry = std::make_shared<Registry>(*machine.registry);
  registry->AddKernel({.op = "Sqrt",
                       .device = std::string(kGpu),
                       .factory = [] { return std::make_unique<ForwardingKernel>(); },
                       .priority = 1});
  const auto model = std::make_shared<const Model>(*LoadModelFromBytes(kChainGraph, std::nullopt));
  Session session(std::make_shared<const SharedModel>(model), registry, options,
                  std::move(machine.devices));
  session.Watch(std::make_shared<DeviceComparer>(session));
  const DeviceComparison& report = DeviceComparer::Of(session)->report();
  const auto run = [&](const std::vector<float>& x) {
    return session.Run({.feeds = {"x"}, .fetches = {"after"}}, {{Tensor::Vector(x)}}).status();
  };

  EXPECT_TRUE(run({0, 1}).ok());
  EXPECT_EQ(report.compared, 3);
  const std::string error = run({1, 2, 3}).ToString();
  EXPECT_THAT(error, HasSubstr("GPU:0 first diverges from the CPU at node 'wrong' (Sqrt)"));
  EXPECT_THAT(error, HasSubstr("9 where the CPU gives 3, at [2]"));
  ASSERT_EQ(report.divergences.size(), 1);
  EXPECT_EQ(report.divergences[0].count, 2);
}

}  // namespace
}  // namespace thaw::impl
