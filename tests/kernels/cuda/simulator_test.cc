// The simulated GPU is worth only as much as it can catch, so each test here plants a fault.
#include <gmock/gmock.h>

#include <numeric>

#include "api/internal/open.h"
#include "graph/copies.h"
#include "graph/extract.h"
#include "graph/formats/load.h"
#include "kernels/cuda/array/copy_args.h"
#include "kernels/cuda/device/making_room.h"
#include "kernels/cuda/device/op.h"
#include "kernels/cuda/device/open.h"
#include "kernels/cuda/sim/fibers.h"
#include "runtime/executor.h"
#include "runtime/lower.h"

namespace thaw::impl::gpu {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

constexpr char kFillGraph[] = R"(
  node { name: "dims" op: "Placeholder" attr { key: "dtype" value { type: DT_INT32 } } }
  node { name: "value" op: "Placeholder" attr { key: "dtype" value { type: DT_INT32 } } }
  node { name: "fill" op: "Fill" input: "dims" input: "value"
         attr { key: "T" value { type: DT_INT32 } } })";

class SimulatorTest : public ::testing::Test {
 protected:
  void Open(std::string_view gpus) {
    devices = *OpenGpus(*ParseGpuChoice(gpus), pool_);
    devices.push_back(MakeCpuDevice(1));
  }
  void SetUp() override { Open("sim:2"); }
  Gpu& gpu(int index = 0) { return static_cast<Gpu&>(*devices[index]); }

  // Replaces Fill by a kernel that reads "dims" on the host and "value" on the device.
  void DeclareFill(std::string_view on_host) {
    GpuOp(registry_, "Fill").OnHost(on_host).Kernel([](KernelContext& context) {
      Gpu& gpu = Gpu::Of(context);
      Tensor& output = context.Allocate(0, ToDims(context.input(0)));
      const ElementArg value{.on_device = gpu.In(context.input(1)), .width = sizeof(int)};
      gpu.Launch(FillArgs{value, gpu.Out(output), output.size(), sizeof(int)});
      return OkStatus();
    });
  }

  StatusOr<Tensor> RunFill(bool inserts_copies) {
    const Model model = *LoadModelFromBytes(kFillGraph, std::nullopt);
    Graph graph = *Extract(model.graph, NodeIndex(model.graph.nodes), registry_,
                           {.feeds = {"dims", "value"}, .fetches = {"fill"}});
    std::vector<Placement> placements(graph.id_limit());
    for (const Node* node : graph.nodes()) {
      placements[node->id].kernel = registry_.FindKernel(node->call.op->name, kGpu, {}).kernel;
    }
    const std::vector<DeviceName> names = {gpu(0).name(), gpu(1).name(), devices[2]->name()};
    if (inserts_copies) THAW_RETURN_IF_ERROR(InsertCopies(graph, placements, names));
    SessionState state;
    Executor executor(std::make_shared<Plan>(*Lower(graph, placements, devices, state)), state,
                      false);
    std::vector<Tensor> results;
    THAW_RETURN_IF_ERROR(
        executor.Run({{Tensor::Vector<int32_t>({2}), Tensor::Scalar(7)}}, results));
    return results[0];
  }

  std::vector<std::unique_ptr<Device>> devices;

 private:
  ThreadPool pool_{1};
  Registry registry_ = **BuiltinRegistry();
};

TEST_F(SimulatorTest, CatchesAMissingCopy) {
  EXPECT_THAT(RunFill(true)->values<int32_t>(), ElementsAre(7, 7));
  EXPECT_THAT(RunFill(false).status().ToString(),
              HasSubstr("a copy is missing: input 1 is on the host"));
}

TEST_F(SimulatorTest, CatchesAnArgumentThatShouldBeOnTheHost) {
  DeclareFill("");
  EXPECT_DEATH(RunFill(true).IgnoreError(), "not declared as host memory");
}

TEST_F(SimulatorTest, CatchesAnArgumentThatShouldBeOnTheDevice) {
  DeclareFill("dims");
  EXPECT_THAT(RunFill(true)->values<int32_t>(), ElementsAre(7, 7));
  DeclareFill("dims value");
  EXPECT_THAT(RunFill(true).status().ToString(), HasSubstr("not in that device's memory"));
}

TEST_F(SimulatorTest, CatchesTheHostNotWaiting) {
  const Tensor seven = Tensor::Scalar(7).On(&gpu());
  Driver& driver = gpu().driver();
  void* pinned = nullptr;
  ThrowIfFailed(driver.AllocatePinned(sizeof(int), &pinned));
  int& arrived = *static_cast<int*>(pinned) = 0;
  ThrowIfFailed(driver.Copy(CopyKind::kToPinned, seven.data<void>(), pinned, sizeof(int)));
  EXPECT_EQ(arrived, 0);
  ThrowIfFailed(driver.WaitForStream());
  EXPECT_EQ(arrived, 7);
  ThrowIfFailed(driver.FreePinned(pinned));
}

TEST_F(SimulatorTest, CatchesOneGpuNotWaitingForAnother) {
  const Tensor seven = Tensor::Scalar(7).On(&gpu(0));
  Tensor hasty = gpu(1).Allocate(DType::kInt32, {});
  ThrowIfFailed(gpu(1).driver().CopyFromPeer(gpu(0).driver(), seven.data<void>(),
                                             hasty.data<void>(), sizeof(int)));
  EXPECT_EQ(hasty.OnHost().scalar<int>(), -1);
  EXPECT_EQ(seven.On(&gpu(1)).OnHost().scalar<int>(), 7);
}

TEST_F(SimulatorTest, TheSourceOfAPeerCopyIsNotReusedTooSoon) {
  const Tensor copy = Tensor::Scalar(7).On(&gpu(0)).On(&gpu(1));
  EXPECT_EQ(Tensor::Scalar(8).On(&gpu(0)).OnHost().scalar<int>(), 8);
  EXPECT_EQ(copy.OnHost().scalar<int>(), 7);
}

TEST_F(SimulatorTest, CatchesAWriteBeyondATensor) {
  Tensor three = gpu().Allocate(DType::kInt32, {3});
  gpu().Launch(FillArgs{{}, gpu().Out(three), 4, sizeof(int)});
  three.Reset();
  EXPECT_THAT(gpu().EndRun().ToString(), HasSubstr("wrote outside its tensor"));
  EXPECT_TRUE(gpu().EndRun().ok());
}

TEST_F(SimulatorTest, CatchesAMisalignedAccess) {
  Tensor bytes = gpu().Zeros(DType::kUint8, {16});
  gpu().Launch(FillArgs{{}, gpu().Out<char>(bytes) + 5, 1, sizeof(int)});
  EXPECT_THAT(gpu().EndRun().ToString(), HasSubstr("misaligned"));
}

TEST_F(SimulatorTest, CopiesMoreThanTheStagingBuffersHold) {
  std::vector<int32_t> counting(5'000'003);
  std::iota(counting.begin(), counting.end(), 0);
  const Tensor small = Tensor::Scalar(7).On(&gpu());
  const Tensor back = Tensor::Vector(counting).On(&gpu()).OnHost();
  EXPECT_TRUE(std::ranges::equal(back.values<int32_t>(), counting));
  EXPECT_EQ(small.OnHost().scalar<int>(), 7);
}

TEST_F(SimulatorTest, ThePoolReusesBlocksAndMakesRoomUnderItsCap) {
  Open("sim:1,memory=1MiB");
  const void* first = gpu().Allocate(DType::kUint8, {600'000}).data<void>();
  EXPECT_EQ(gpu().Allocate(DType::kUint8, {599'000}).data<void>(), first);
  gpu().BeginNode("hog");
  const Tensor all = gpu().Allocate(DType::kUint8, {1 << 20});
  EXPECT_THAT([&] { gpu().Allocate(DType::kFloat, {5}); },
              ThrowsMessage<StatusError>(AllOf(HasSubstr("float32[5] needs 20 bytes"),
                                               HasSubstr("only 0 bytes of the cap of 1.0 MiB"),
                                               HasSubstr("1.0 MiB for node 'hog'"))));
}

TEST_F(SimulatorTest, IdleBlocksMakeRoomForALibrary) {
  const auto free_bytes = [&] {
    DeviceFacts facts;
    ThrowIfFailed(gpu().driver().Describe(&facts));
    return facts.free_bytes;
  };
  const size_t all = free_bytes();
  const auto take_all = [&] {
    return free_bytes() == all ? DriverStatus() : DriverStatus{"opening", "no room", true};
  };
  Tensor held = gpu().Allocate(DType::kUint8, {1000});
  EXPECT_THAT([&] { CallMakingRoom(gpu(), take_all); },
              ThrowsMessage<StatusError>(HasSubstr("no room")));
  held.Reset();
  EXPECT_NO_THROW(CallMakingRoom(gpu(), take_all));
}

TEST(FibersTest, ReduceAcrossABlock) {
  std::vector<int> sums(3);
  sim::RunGrid({.blocks = 3, .threads = 96}, [&](const Block& block) {
    const int sum = BlockReduce(block, block.thread() + int(block.index()), std::plus<>());
    if (block.thread() == 95) sums[block.index()] = sum;
  });
  EXPECT_THAT(sums, ElementsAre(4560, 4656, 4752));
}

TEST(FibersTest, CatchAMissingBarrier) {
  const auto value_from_other_warp = [](bool syncs) {
    int seen = 0;
    sim::RunGrid({.threads = 64, .shared_bytes = sizeof(int)}, [&](const Block& block) {
      if (block.thread() == 0) *SharedMemory<int>(block) = 7;
      if (syncs) block.Sync();
      if (block.thread() == 63) seen = *SharedMemory<int>(block);
    });
    return seen;
  };
  EXPECT_EQ(value_from_other_warp(true), 7);
  EXPECT_EQ(value_from_other_warp(false), -1);
}

TEST(FibersTest, CatchThreadsThatDoNotMeet) {
  const auto run = [](void (*body)(const Block&)) {
    return [=] { sim::RunGrid({.threads = 64}, body); };
  };
  EXPECT_THAT(run([](const Block& block) { block.thread() < 32 ? block.Sync() : void(); }),
              ThrowsMessage<std::runtime_error>(HasSubstr("threads of a block")));
  EXPECT_THAT(run([](const Block& block) { block.thread() < 5 && block.Shuffle(true, 0); }),
              ThrowsMessage<std::runtime_error>(HasSubstr("lanes of a warp")));
  EXPECT_THAT(run([](const Block& block) { *SharedMemory<int>(block) = 1; }),
              ThrowsMessage<std::runtime_error>(HasSubstr("beyond its shared memory")));
}

}  // namespace
}  // namespace thaw::impl::gpu
