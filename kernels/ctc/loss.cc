// The CTC loss and its gradient, by the forward-backward algorithm in the log domain.
#include "kernels/ctc/loss.h"

#include <algorithm>

#include "core/op.h"
#include "kernels/ctc/logits.h"
#include "kernels/ctc/ops.h"

namespace thaw::impl {
namespace {

using Labels = std::vector<int32_t>;

// Returns the loss of one sequence, and writes its frames of `gradient`.
double SequenceLoss(const CtcLogits& logits, int64_t sequence, const AlignmentStates& states,
                    Tensor& gradient) {
  const int64_t frames = logits.length(sequence);
  const int64_t classes = logits.classes();
  const int64_t count = states.size();
  std::vector<double> log_softmax(frames * classes);
  std::vector<double> forward(frames * count);
  for (int64_t t = 0; t < frames; ++t) {
    logits.ReadLogSoftmax(t, sequence, std::span(log_softmax).subspan(t * classes, classes));
    for (int64_t s = 0; s < count; ++s) {
      const double reach = states.Reach(t == 0 ? nullptr : &forward[(t - 1) * count], s);
      forward[t * count + s] = reach + log_softmax[t * classes + states.ClassOf(s)];
    }
  }
  const double total = states.Total(&forward[(frames - 1) * count]);

  std::vector<double> later(count);  // Of the rest of the alignment, from the next frame's state.
  std::vector<double> current(count);
  std::vector<double> row(classes);
  for (int64_t t = frames - 1; t >= 0; --t) {
    const double* frame = &log_softmax[t * classes];
    for (int64_t c = 0; c < classes; ++c) row[c] = std::exp(frame[c]);
    for (int64_t s = 0; s < count && total != kLogZero; ++s) {
      const double rest = states.Rest(t == frames - 1 ? nullptr : later.data(), s);
      row[states.ClassOf(s)] -= std::exp(forward[t * count + s] + rest - total);
      current[s] = rest + frame[states.ClassOf(s)];
    }
    later.swap(current);
    ConvertElements(DType::kDouble, row.data(), gradient.dtype(),
                    gradient.data<char>() + logits.Offset(t, sequence) * SizeOf(gradient.dtype()),
                    classes);
  }
  return -total;
}

StatusOr<std::vector<Labels>> SplitLabels(const Tensor& indices, const Tensor& values,
                                          int64_t batch) {
  THAW_REQUIRE(indices.rank() == 2 && indices.dim(1) == 2 && values.rank() == 1 &&
                   values.size() == indices.dim(0),
               "the labels must be a sparse matrix: indices [n, 2] and values [n]");
  std::vector<Labels> labels(batch);
  const auto* index = indices.data<int64_t>();
  for (int64_t i = 0; i < values.size(); ++i, index += 2) {
    THAW_REQUIRE(index[0] >= 0 && index[0] < batch && index[1] >= 0, "label ", i, " is at [",
                 index[0], ",", index[1], "], outside a batch of ", batch);
    THAW_REQUIRE(i == 0 || std::pair(index[-2], index[-1]) < std::pair(index[0], index[1]),
                 "label ", i, " is out of order");
    labels[index[0]].push_back(values.data<int32_t>()[i]);
  }
  return labels;
}

// Blanks, and anything beyond the classes, may pad the end of a sequence.
Status CleanLabels(Labels& labels, int32_t blank, int64_t classes, bool collapse_repeated) {
  if (collapse_repeated) labels.erase(std::unique(labels.begin(), labels.end()), labels.end());
  const auto is_padding = [&](int32_t label) { return label == blank || label >= classes; };
  while (!labels.empty() && is_padding(labels.back())) labels.pop_back();
  for (int32_t label : labels) {
    THAW_REQUIRE(label >= 0 && !is_padding(label), "label ", label, " is not one of the ", classes,
                 " classes, or is the blank, ", blank);
  }
  return OkStatus();
}

template <bool kBlankIsFirst>
Status CtcLoss(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const CtcBatch batch, ReadCtcBatch(context, kBlankIsFirst));
  Tensor losses = Tensor::Zeros(DType::kDouble, {batch.logits.batch()});
  Tensor& gradient =
      context.SetOutput(1, Tensor::Zeros(context.output_type(1), context.input(0).shape()));
  context.pool().ForEachTask(std::ssize(batch.scored), [&](int64_t task, int /*thread*/) {
    const int64_t b = batch.scored[task];
    const Labels& labels = batch.labels[b];
    const AlignmentStates states{labels.data(), std::ssize(labels), batch.blank,
                                 batch.merge_repeated};
    losses.data<double>()[b] = SequenceLoss(batch.logits, b, states, gradient);
  });
  context.SetOutput(0, Convert(losses, context.output_type(0)));
  return OkStatus();
}

Status CtcLossShapes(ShapeContext& context) {
  context.Set(0, {context.input(0).dim(1)});
  context.Set(1, context.input(0));
  return OkStatus();
}

// The kernel has already found the gradient of each sequence's loss.
Status CtcLossGradient(GradientContext& context) {
  if (context.has_gradient(1)) return Unimplemented("the CTC loss has no second derivative");
  const Term weights = context.Op("ExpandDims", {context.gradient(0), context.Int(-1)});
  context.Set(0, context.output(1) * weights);
  return OkStatus();
}

}  // namespace

StatusOr<CtcBatch> ReadCtcBatch(const KernelContext& context, bool blank_is_first) {
  const bool collapse_repeated = context.attrs().Bool("preprocess_collapse_repeated");
  const bool ignore_long_labels = context.attrs().Bool("ignore_longer_outputs_than_inputs");
  const StatusOr<CtcLogits> checked = CtcLogits::Check(context.input(0), context.input(3));
  // Only TensorFlow's decoders call a bad length a failed precondition.
  if (!checked.ok()) return InvalidArgument(MessageOf(checked.status()));
  const CtcLogits& logits = *checked;
  THAW_ASSIGN_OR_RETURN(auto labels,
                        SplitLabels(context.input(1), context.input(2), logits.batch()));
  const auto blank = static_cast<int32_t>(blank_is_first ? 0 : logits.classes() - 1);
  std::vector<int64_t> scored;
  for (int64_t b = 0; b < logits.batch(); ++b) {
    const int64_t given = std::ssize(labels[b]);
    THAW_RETURN_IF_ERROR(WithContext(
        CleanLabels(labels[b], blank, logits.classes(), collapse_repeated), Cat("sequence ", b)));
    THAW_REQUIRE(given <= logits.length(b) || ignore_long_labels, "sequence ", b, " has ",
                 Count(given, "label"), " but only ", Count(logits.length(b), "frame"),
                 "; ignore_longer_outputs_than_inputs would skip it");
    if (logits.length(b) > 0 && given <= logits.length(b)) scored.push_back(b);
  }
  return CtcBatch{logits, std::move(labels), std::move(scored), blank,
                  context.attrs().Bool("ctc_merge_repeated")};
}

void RegisterCtcLossOps(Registry& registry) {
  const auto add = [&](std::string_view name, std::string_view type, KernelFunction kernel) {
    OpBuilder op =
        registry.Op(Cat(name, "(inputs: ", type,
                        ", labels_indices: int64, labels_values: int32, sequence_length: int32)"
                        " -> (loss: ",
                        type, ", gradient: ", type, ")"));
    op.Attrs("preprocess_collapse_repeated: bool = false; ctc_merge_repeated: bool = true")
        .Attrs("ignore_longer_outputs_than_inputs: bool = false")
        .Shape(CtcLossShapes)
        .Gradient(CtcLossGradient)
        .Kernel(kernel);
    return op;
  };
  add("CTCLoss", "T", CtcLoss<false>).Attrs("T: wide_floats = float");
  add("CTCLossV2", "float", CtcLoss<true>);
}

}  // namespace thaw::impl
