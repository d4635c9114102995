// What Python cannot reach of the recurrent ops: their costs, and a misuse of cuDNN.
#include <gmock/gmock.h>

#include "api/internal/open.h"
#include "core/kernel.h"
#include "kernels/cuda/device/open.h"
#include "kernels/cuda/rnn/network_run.h"

namespace thaw::impl::gpu {
namespace {

struct RecurrentCosts {
  double flops;
  HiddenBytes on_cpu;
  HiddenBytes on_gpu;
};

RecurrentCosts CostsOf(std::string_view op, const std::vector<Shape>& inputs, Attrs attrs = {}) {
  const std::shared_ptr<const Registry> registry = *BuiltinRegistry();
  attrs.Set("T", Attr::Of(DType::kFloat));
  const OpCall call = *BindCall(*registry->FindOp(op), "node", attrs);
  const auto hidden = [&](std::string_view device) {
    return registry->FindKernel(op, device, call.attrs).kernel->hidden_bytes(call, inputs, 1);
  };
  return {call.op->flops(call, inputs, {}), hidden(kCpu), hidden(kGpu)};
}

TEST(RecurrentCosts, OfCudnnRnn) {
  const std::vector<Shape> shapes = {{5, 2, 3}, {2, 2, 4}, {2, 2, 4}, {304}};
  const RecurrentCosts costs = CostsOf("CudnnRNN", shapes);
  EXPECT_EQ(costs.flops, 2 * 10 * (16 * 7 + 16 * 8));
  EXPECT_EQ(CostsOf("CudnnRNNBackprop", shapes).flops, 2 * costs.flops);
  // A fingerprint; for each row, the gates and old states of two layers and the output of one.
  EXPECT_EQ(costs.on_cpu.kept, 4 * (16 + 10 * (2 * 24 + 4)));
  EXPECT_FALSE(costs.on_cpu.is_estimate);
  EXPECT_GT(costs.on_gpu.kept, 0);
  EXPECT_TRUE(costs.on_gpu.is_estimate);

  const RecurrentCosts inference = CostsOf("CudnnRNN", shapes, {{"is_training", Attr::Of(false)}});
  EXPECT_EQ(inference.on_cpu.kept + inference.on_gpu.kept, 0);
  EXPECT_EQ(CostsOf("CudnnRNN", {{}, {}, {}, {}}).flops, 0);
}

TEST(RecurrentCosts, OfBlockCells) {
  const RecurrentCosts lstm = CostsOf("BlockLSTMV2", {{}, {5, 2, 3}, {2, 4}});
  EXPECT_EQ(lstm.flops, 2 * 10 * 7 * 16);
  EXPECT_EQ(lstm.on_gpu.scratch, 4 * 10 * 16);
  EXPECT_EQ(CostsOf("LSTMBlockCell", {{2, 3}, {2, 4}}).flops, lstm.flops / 5);
  EXPECT_EQ(CostsOf("GRUBlockCell", {{2, 3}, {2, 4}}).flops, 2 * 2 * 7 * 12);
}

TEST(CudnnStandIn, CatchesAReserveSpaceThatIsUsedTwice) {
  ThreadPool pool(1);
  const auto devices = *OpenGpus(*ParseGpuChoice("sim:1"), pool);
  Gpu& gpu = static_cast<Gpu&>(*devices[0]);
  const RnnLayout layout = {.mode = RnnMode::kGru, .inputs = 1, .units = 1};
  const NetworkRun run(gpu, {.layout = layout}, {.steps = 1, .lengths = {1}, .is_training = true},
                       [] { return 0; });
  const Tensor zero = gpu.Zeros(DType::kFloat, {1, 1, 1});
  const Tensor params = gpu.Zeros(DType::kFloat, {layout.size()});
  const SequencesAndStates x = {.sequences = zero, .h = zero};
  Tensor reserve = run.AllocateReserve(DType::kUint8, run.reserve_bytes());

  const SequencesAndStates y = run.Forward(x, x, params, gpu.Out(reserve));
  run.Backward(x, params, y.sequences, y, gpu.Out(reserve));
  EXPECT_TRUE(gpu.EndRun().ok());
  run.Backward(x, params, y.sequences, y, gpu.Out(reserve));
  EXPECT_THAT(MessageOf(gpu.EndRun()), ::testing::HasSubstr("once each, in that order"));
}

}  // namespace
}  // namespace thaw::impl::gpu
