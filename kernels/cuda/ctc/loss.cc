// CTCLoss and CTCLossV2. The host reads and checks the labels, and uploads them in one copy.
#include "kernels/ctc/loss.h"

#include <algorithm>
#include <unordered_map>
#include <vector>

#include "kernels/cuda/ctc/family.h"
#include "kernels/cuda/ctc/loss_args.h"
#include "kernels/cuda/device/op.h"

namespace thaw::impl::gpu {
namespace {

constexpr int64_t ScoreCount(int64_t frames, int64_t labels) {
  return (frames + 2) * (2 * labels + 1);
}

struct LabelTables {
  explicit LabelTables(const CtcBatch& batch) : sequences(batch.labels.size()) {
    for (const int64_t b : batch.scored) {
      const int64_t count = std::ssize(batch.labels[b]);
      sequences[b] = {batch.logits.length(b), count, std::ssize(labels), scores};
      scores += ScoreCount(batch.logits.length(b), count);
      most_labels = std::max(most_labels, count);
      Append(batch.labels[b]);
    }
  }

  void Append(const std::vector<int32_t>& sequence) {
    std::unordered_map<int32_t, int64_t> latest;
    for (const int32_t label : sequence) {
      const int64_t here = std::ssize(labels);
      const auto [entry, is_first] = latest.try_emplace(label, here);
      labels.push_back(label);
      repeats.push_back({is_first ? 1 : 0, 0});
      repeats[entry->second].distance_to_next = static_cast<int32_t>(here - entry->second);
      entry->second = here;
    }
  }

  // The three vectors, one after another.
  Tensor Joined() const {
    const std::span<const std::byte> parts[] = {std::as_bytes(std::span(sequences)),
                                                std::as_bytes(std::span(repeats)),
                                                std::as_bytes(std::span(labels))};
    Tensor joined(DType::kUint8,
                  {std::ssize(parts[0]) + std::ssize(parts[1]) + std::ssize(parts[2])});
    auto* end = joined.data<std::byte>();
    for (const auto part : parts) end = std::ranges::copy(part, end).out;
    return joined;
  }

  std::vector<CtcSequence> sequences;
  std::vector<CtcRepeat> repeats;
  std::vector<int32_t> labels;
  int64_t scores = 0;
  int64_t most_labels = 0;
};

// Supposes that every sequence has all the frames.
HiddenBytes CtcScratch(const OpCall& /*call*/, std::span<const Shape> inputs, int /*threads*/) {
  if (inputs[0].rank() != 3) return {};
  const int64_t frames = inputs[0][0];
  const int64_t doubles = ScoreCount(frames, inputs[2].num_elements()) + 2 * frames * inputs[0][1];
  return {.scratch = doubles * int64_t{sizeof(double)}, .is_estimate = true};
}

template <bool kBlankIsFirst>
Status CtcLoss(KernelContext& context) {
  Gpu& gpu = Gpu::Of(context);
  THAW_ASSIGN_OR_RETURN(const CtcBatch batch, ReadCtcBatch(context, kBlankIsFirst));
  const Tensor& logits = context.input(0);
  const LabelTables tables(batch);
  const Tensor uploaded = tables.Joined().On(&gpu);
  const auto* sequences = gpu.In<CtcSequence>(uploaded);
  const auto* repeats = reinterpret_cast<const CtcRepeat*>(sequences + tables.sequences.size());
  Tensor log_sums = gpu.Allocate(DType::kDouble, logits.shape().Slice(0, 2));
  Tensor scores = gpu.Allocate(DType::kDouble, {tables.scores});
  gpu.Launch(
      CtcLossArgs{.dtype = logits.dtype(),
                  .logits = gpu.In(logits),
                  .frames = logits.dim(0),
                  .batch = logits.dim(1),
                  .classes = logits.dim(2),
                  .blank = batch.blank,
                  .merge_repeated = batch.merge_repeated,
                  .most_labels = tables.most_labels,
                  .sequences = sequences,
                  .labels = reinterpret_cast<const int32_t*>(repeats + tables.repeats.size()),
                  .repeats = repeats,
                  .log_sums = gpu.Out<double>(log_sums),
                  .scores = gpu.Out<double>(scores),
                  .loss = gpu.Out(context.Allocate(0, {logits.dim(1)})),
                  .gradient = gpu.Out(context.Allocate(1, logits.shape()))});
  return OkStatus();
}

}  // namespace

void RegisterCtcKernels(Registry& registry) {
  constexpr std::string_view kLabelInputs = "labels_indices labels_values sequence_length";
  GpuOp(registry, "CTCLoss").OnHost(kLabelInputs).Hides(CtcScratch).Kernel(CtcLoss<false>);
  GpuOp(registry, "CTCLossV2").OnHost(kLabelInputs).Hides(CtcScratch).Kernel(CtcLoss<true>);
}

}  // namespace thaw::impl::gpu
