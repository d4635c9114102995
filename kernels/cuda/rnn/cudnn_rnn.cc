// The CudnnRNN ops.
#include <algorithm>
#include <limits>
#include <utility>

#include "kernels/cuda/device/op.h"
#include "kernels/cuda/elementwise/arithmetic.h"
#include "kernels/cuda/rnn/family.h"
#include "kernels/cuda/rnn/network_run.h"
#include "kernels/cudnn_rnn/reserve_origin.h"
#include "kernels/random/seeding.h"

namespace thaw::impl::gpu {
namespace {

// In elements. Room for the mark and the fingerprint, after which cuDNN's part is still aligned.
constexpr int64_t kReserveHeader = 128;
static_assert(1 + kFingerprintDigits + kFingerprintSamples <= kReserveHeader);

// Not every GPU has cuDNN's recurrent kernels for bfloat16.
DType NetworkType(DType dtype) { return dtype == DType::kBfloat16 ? DType::kFloat : dtype; }

// cuDNN takes a projection as wide as the units for none, and refuses a wider one.
bool SuitsCudnn(const RnnSetup& setup) {
  const RnnLayout& layout = setup.layout;
  return setup.batch.size() > 0 && setup.batch.steps() > 0 &&
         setup.batch.steps() <= kDnnMostSteps && layout.projection < layout.units &&
         setup.dropout < 1 &&
         std::max(layout.inputs, layout.cells() * setup.batch.size() * layout.units) <=
             std::numeric_limits<int32_t>::max();
}

class CudnnKernel : public RandomKernel {
 public:
  explicit CudnnKernel(std::shared_ptr<const KernelDef> on_cpu)
      : RandomKernel(Seeding::kNode), on_cpu_(std::move(on_cpu)) {}

  Status Prepare(PrepareContext& context) override {
    options_ = RnnOptions::Of(context.attrs());
    has_lengths_ = context.attrs().Has("time_major");
    return RandomKernel::Prepare(context);
  }

  Status Run(KernelContext& context) const final {
    THAW_ASSIGN_OR_RETURN(const RnnSetup setup, RnnSetup::Of(context, options_, has_lengths_));
    if (!SuitsCudnn(setup)) return RunOnHost(context);
    const NetworkConfig config = {.layout = setup.layout,
                                  .dtype = NetworkType(context.output_type(0)),
                                  .dropout = setup.dropout,
                                  .dropout_node = setup.dropout > 0 ? context.call().name : ""};
    const auto seed = [&] {
      const StatusOr<Philox> stream = TakeStream(context, 1);
      ThrowIfFailed(stream.status());
      return RandomWords(*stream).Next64();
    };
    const NetworkRun run(Gpu::Of(context), config, BatchOf(context, setup), seed);
    return RunOnCudnn(context, setup, run);
  }

 protected:
  virtual Status RunOnCudnn(KernelContext& context, const RnnSetup& setup,
                            const NetworkRun& run) const = 0;

  // Where a backward op's own inputs start.
  int first_result() const { return RnnSetup::kLengths + (has_lengths_ ? 1 : 0); }

  static SequencesAndStates InputsFrom(const KernelContext& context, const RnnSetup& setup,
                                       int first) {
    return {context.input(first), context.input(first + 1),
            setup.has_c() ? context.input(first + 2) : Tensor()};
  }

  static void SetOutputs(KernelContext& context, const SequencesAndStates& values) {
    Gpu& gpu = Gpu::Of(context);
    const DType dtype = context.output_type(0);
    context.SetOutput(0, Cast(gpu, values.sequences, dtype));
    context.SetOutput(1, Cast(gpu, values.h, dtype));
    context.SetOutput(2, values.c.has_value() ? Cast(gpu, values.c, dtype) : gpu.Zeros(dtype, {}));
  }

  static int64_t ReserveElements(const NetworkRun& run, DType dtype) {
    return kReserveHeader + (run.reserve_bytes() + SizeOf(dtype) - 1) / SizeOf(dtype);
  }
  static void* CudnnPart(Gpu& gpu, Tensor& reserve) {
    return gpu.Out<char>(reserve) + kReserveHeader * SizeOf(reserve.dtype());
  }
  static ReserveHeaderArgs HeaderOf(Gpu& gpu, const RnnSetup& setup, const Tensor& input,
                                    Tensor& reserve) {
    return {.dtype = reserve.dtype(),
            .header = gpu.Out(reserve),
            .size = kReserveHeader,
            .mark = static_cast<float>(ReserveMarkOfGpu(gpu.name().index)),
            .fingerprint = FingerprintOfSizes(setup) + (setup.batch.is_time_major() ? 0 : 1),
            .digits = kFingerprintDigits,
            .samples = kFingerprintSamples,
            .input_dtype = input.dtype(),
            .input = gpu.In(input),
            .input_size = input.size()};
  }

 private:
  BatchConfig BatchOf(const KernelContext& context, const RnnSetup& setup) const {
    std::vector<int32_t> lengths(setup.batch.size(), static_cast<int32_t>(setup.batch.steps()));
    if (has_lengths_)
      std::ranges::copy(context.input(RnnSetup::kLengths).values<int32_t>(), lengths.begin());
    return {setup.batch.steps(), std::move(lengths), setup.batch.is_time_major(),
            setup.is_training};
  }

  // A forward op and its backward op see the same sizes, so they come here together.
  Status RunOnHost(KernelContext& context) const {
    struct Host {
      explicit Host(Gpu& gpu) : device(MakeCpuDevice(gpu.pool().size())) {}
      std::unique_ptr<Device> device;
    };
    Device& host = *Gpu::Of(context).Companion<Host>().device;
    const std::unique_ptr<Kernel> kernel = on_cpu_->Create(context.call());
    PrepareContext prepare(context.call(), host, context.state(),
                           std::vector<const Tensor*>(context.num_inputs()));
    THAW_RETURN_IF_ERROR(kernel->Prepare(prepare));
    std::vector<Tensor> inputs(context.num_inputs());
    for (int i = 0; i < context.num_inputs(); ++i) inputs[i] = context.input(i).OnHost();
    THAW_ASSIGN_OR_RETURN(
        std::vector<Tensor> outputs,
        RunKernel(*kernel, context.call(), host, context.state(), std::move(inputs)));
    for (int i = 0; i < context.num_outputs(); ++i) context.SetOutput(i, std::move(outputs[i]));
    return OkStatus();
  }

  std::shared_ptr<const KernelDef> on_cpu_;
  RnnOptions options_;
  bool has_lengths_ = false;
};

class CudnnForward final : public CudnnKernel {
 public:
  using CudnnKernel::CudnnKernel;

 private:
  Status RunOnCudnn(KernelContext& context, const RnnSetup& setup,
                    const NetworkRun& run) const override {
    Gpu& gpu = Gpu::Of(context);
    const DType dtype = context.output_type(0);
    const SequencesAndStates given = InputsFrom(context, setup, RnnSetup::kInput);
    const SequencesAndStates input = run.Cleaned(given);
    Tensor& reserve = context.SetOutput(
        3, run.AllocateReserve(dtype, setup.is_training ? ReserveElements(run, dtype) : 0));
    if (setup.is_training) gpu.Launch(HeaderOf(gpu, setup, input.sequences, reserve));
    SetOutputs(context, run.Forward(given, input, context.input(RnnSetup::kParams),
                                    setup.is_training ? CudnnPart(gpu, reserve) : nullptr));
    if (context.num_outputs() > 4) context.Allocate(4, {0});
    return OkStatus();
  }
};

class CudnnBackward final : public CudnnKernel {
 public:
  using CudnnKernel::CudnnKernel;

 private:
  Status RunOnCudnn(KernelContext& context, const RnnSetup& setup,
                    const NetworkRun& run) const override {
    Gpu& gpu = Gpu::Of(context);
    const int first = first_result();
    const DType dtype = context.output_type(0);
    THAW_RETURN_IF_ERROR(setup.CheckResults(context, first));
    if (context.input(first + RnnSetup::kReserve).size() != ReserveElements(run, dtype)) {
      return CheckReserveOrigin(context.input(first + RnnSetup::kReserve), &gpu,
                                ReserveElements(run, dtype));
    }
    Tensor reserve = WritableReserve(context.TakeInput(first + RnnSetup::kReserve), run);
    const SequencesAndStates input = run.Cleaned(InputsFrom(context, setup, RnnSetup::kInput));
    CheckHeader(gpu, setup, input.sequences, reserve);
    const NetworkRun::Gradients gradients = run.Backward(
        input, context.input(RnnSetup::kParams), context.input(first + RnnSetup::kOutput),
        InputsFrom(context, setup, first + RnnSetup::kDOutput), CudnnPart(gpu, reserve));
    SetOutputs(context, gradients.input);
    context.SetOutput(
        3, Cast(gpu, gradients.params, dtype).Reshaped(context.input(RnnSetup::kParams).shape()));
    return OkStatus();
  }

  // cuDNN overwrites it, which a fetch or another backward op must not see.
  static Tensor WritableReserve(const Tensor& reserve, const NetworkRun& run) {
    if (reserve.is_exclusive()) return AlignedForDnn(reserve);
    Tensor copy = run.AllocateReserve(reserve.dtype(), reserve.size());
    CopyElements(reserve, 0, copy, 0, reserve.size());
    return copy;
  }

  static void CheckHeader(Gpu& gpu, const RnnSetup& setup, const Tensor& input, Tensor& reserve) {
    ReserveHeaderArgs header = HeaderOf(gpu, setup, input, reserve);
    header.is_check = true;
    // A view would keep the whole reserve space alive until the run ends.
    header.fault =
        gpu.DeferCheck({reserve.View(0, {1}).Clone()}, [&gpu](std::span<const Tensor> mark) {
          const Status origin = CheckReserveOrigin(mark[0], &gpu, 1);
          return origin.ok() ? ForeignReserve() : origin;
        });
    gpu.Launch(header);
  }
};

// Only cuDNN knows its sizes, and only on a GPU. These count what any implementation must hold:
// one layer's gates to work in, and each cell's gates, state and output for the backward op.
template <bool kIsBackward>
HiddenBytes EstimateCudnnBytes(const OpCall& call, std::span<const Shape> inputs, int /*threads*/) {
  const StatusOr<RnnSetup> setup = RnnSetup::Forecast(call, inputs);
  if (!setup.ok()) return {.is_estimate = true};
  const RnnLayout& layout = setup->layout;
  const int64_t column = setup->batch.rows() * SizeOf(NetworkType(call.attrs.Type("T")));
  const int64_t cleaned = layout.inputs + (kIsBackward ? setup->output_width() : 0);
  const int64_t recorded = layout.cells() * (setup->gate_width() + layout.units + layout.hidden());
  return {.scratch = column * (cleaned + layout.directions * setup->gate_width()),
          .kept = !kIsBackward && setup->is_training ? column * recorded : 0,
          .is_estimate = true};
}

template <typename K>
void RegisterCudnnKernel(Registry& registry, std::string_view name, std::string_view version,
                         HiddenBytesFunction hidden_bytes) {
  const std::string op = Cat(name, version);
  GpuOp(registry, op)
      .OnHost(version == "V3" ? "sequence_lengths host_reserved"
                              : (version.empty() ? "" : "host_reserved"))
      .Hides(hidden_bytes)
      .Kernel<K>(std::make_shared<const KernelDef>(*registry.FindKernel(op, kCpu, {}).kernel));
}

}  // namespace

void RegisterCudnnRnnKernels(Registry& registry) {
  for (const std::string_view version : {"", "V2", "V3"}) {
    RegisterCudnnKernel<CudnnForward>(registry, "CudnnRNN", version, EstimateCudnnBytes<false>);
    RegisterCudnnKernel<CudnnBackward>(registry, "CudnnRNNBackprop", version,
                                       EstimateCudnnBytes<true>);
  }
  // The buffer has thaw's layout on every device, so these need no cuDNN.
  constexpr std::string_view kSizes = "num_layers num_units input_size";
  GpuOp(registry, "CudnnRNNParamsSize").OnHost(kSizes).OnHost("params_size").SameAsCpu();
  for (const std::string_view version : {"", "V2"}) {
    GpuOp(registry, Cat("CudnnRNNCanonicalToParams", version)).OnHost(kSizes).SameAsCpu();
    GpuOp(registry, Cat("CudnnRNNParamsToCanonical", version)).OnHost(kSizes).SameAsCpu();
  }
}

}  // namespace thaw::impl::gpu
