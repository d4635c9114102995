// CTCGreedyDecoder and CTCBeamSearchDecoder.
#include <algorithm>

#include "core/op.h"
#include "kernels/ctc/beam_search.h"
#include "kernels/ctc/ops.h"

namespace thaw::impl {
namespace {

using Decoded = std::vector<std::vector<Transcript>>;  // By sequence, then by rank.

// For each rank a sparse [batch, longest] matrix of labels, and then all the scores.
void SetDecoded(KernelContext& context, const Decoded& decoded, int paths) {
  const int64_t batch = std::ssize(decoded);
  Tensor scores(DType::kDouble, {batch, paths});
  for (int path = 0; path < paths; ++path) {
    std::vector<int64_t> indices;
    std::vector<int64_t> values;
    int64_t longest = 0;
    for (int64_t b = 0; b < batch; ++b) {
      const auto& [labels, score] = decoded[b][path];
      for (int64_t i = 0; i < std::ssize(labels); ++i) indices.insert(indices.end(), {b, i});
      values.insert(values.end(), labels.begin(), labels.end());
      longest = std::max<int64_t>(longest, std::ssize(labels));
      scores.data<double>()[b * paths + path] = score;
    }
    context.SetOutput(path, Tensor::Vector(indices).Reshaped({std::ssize(values), 2}));
    context.SetOutput(paths + path, Tensor::Vector(values));
    context.SetOutput(2 * paths + path, FromDims({batch, longest}, DType::kInt64));
  }
  context.SetOutput(3 * paths, Convert(scores, context.output_type(3 * paths)));
}

Status DecodedShapes(ShapeContext& context) {
  const int paths = context.num_outputs() / 3;
  for (int path = 0; path < paths; ++path) {
    context.Set(path, {kUnknown, 2});
    context.Set(paths + path, {kUnknown});
    context.Set(2 * paths + path, {2});
  }
  context.Set(3 * paths, {context.input(0).dim(1), paths});
  return OkStatus();
}

// Its score is the negated sum of the chosen logits.
Status DecodeGreedily(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const CtcLogits logits,
                        CtcLogits::Check(context.input(0), context.input(1)));
  const bool merge_repeated = context.attrs().Bool("merge_repeated");
  const int64_t blank_index = context.attrs().Int("blank_index");
  const int64_t blank = blank_index < 0 ? blank_index + logits.classes() : blank_index;
  THAW_REQUIRE(blank >= 0 && blank < logits.classes(), "blank_index is ", blank_index,
               ", but there are ", logits.classes(), " classes");
  Decoded decoded(logits.batch(), std::vector<Transcript>(1));
  std::vector<double> frame(logits.batch() > 0 ? logits.classes() : 0);
  for (int64_t b = 0; b < logits.batch(); ++b) {
    Transcript& transcript = decoded[b][0];
    int64_t previous = -1;
    for (int64_t time = 0; time < logits.length(b); ++time) {
      logits.Read(time, b, frame);
      const int64_t best = std::max_element(frame.begin(), frame.end()) - frame.begin();
      transcript.score -= frame[best];
      if (best != blank && !(merge_repeated && best == previous)) transcript.labels.push_back(best);
      previous = best;
    }
  }
  SetDecoded(context, decoded, 1);
  return OkStatus();
}

// Nothing where a frame holds no probabilities.
std::vector<Transcript> SearchSequence(const CtcLogits& logits, int64_t sequence, int64_t width,
                                       int paths) {
  BeamSearch search(width);
  std::vector<double> frame(logits.classes());
  for (int64_t time = 0; time < logits.length(sequence); ++time) {
    logits.ReadLogSoftmax(time, sequence, frame);
    if (std::any_of(frame.begin(), frame.end(), [](double x) { return std::isnan(x); })) return {};
    search.Step(frame);
  }
  return search.Best(paths);
}

Status DecodeByBeamSearch(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const CtcLogits logits,
                        CtcLogits::Check(context.input(0), context.input(1)));
  const int64_t width = context.attrs().Int("beam_width");
  const auto paths = static_cast<int>(context.attrs().Int("top_paths"));
  THAW_REQUIRE(paths <= width, "top_paths is ", paths, ", but beam_width is only ", width);
  Decoded decoded(logits.batch());
  context.pool().ForEachTask(logits.batch(), [&](int64_t b, int /*thread*/) {
    decoded[b] = SearchSequence(logits, b, width, paths);
  });
  for (int64_t b = 0; b < logits.batch(); ++b) {
    THAW_REQUIRE(!decoded[b].empty(), "the logits of sequence ", b, " hold NaN or infinity");
    THAW_REQUIRE(std::ssize(decoded[b]) == paths, "top_paths is ", paths, ", but sequence ", b,
                 " has only ", Count(std::ssize(decoded[b]), "possible transcript"));
    if (!context.attrs().Bool("merge_repeated")) continue;
    for (auto& [labels, score] : decoded[b])
      labels.erase(std::unique(labels.begin(), labels.end()), labels.end());
  }
  SetDecoded(context, decoded, paths);
  return OkStatus();
}

}  // namespace

void RegisterCtcDecoderOps(Registry& registry) {
  registry
      .Op("CTCGreedyDecoder(inputs: T, sequence_length: int32) -> (decoded_indices: int64, "
          "decoded_values: int64, decoded_shape: int64, log_probability: T)")
      .Attrs("merge_repeated: bool = false; blank_index: int = -1; T: wide_floats = float")
      .Shape(DecodedShapes)
      .Gradient(NoGradient)
      .Kernel(DecodeGreedily);
  registry
      .Op("CTCBeamSearchDecoder(inputs: T, sequence_length: int32) -> ("
          "decoded_indices: top_paths * int64, decoded_values: top_paths * int64, "
          "decoded_shape: top_paths * int64, log_probability: T)")
      .Attrs("beam_width: int >= 1; top_paths: int >= 1; merge_repeated: bool = true")
      .Attrs("T: wide_floats = float")
      .Shape(DecodedShapes)
      .Gradient(NoGradient)
      .Kernel(DecodeByBeamSearch);
}

}  // namespace thaw::impl
