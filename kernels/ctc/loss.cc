// The CTC loss and its gradient, by the forward-backward algorithm in the log domain.
#include <algorithm>

#include "core/op.h"
#include "kernels/ctc/logits.h"
#include "kernels/ctc/ops.h"

namespace thaw::impl {
namespace {

using Labels = std::vector<int32_t>;

// The states of an alignment: the labels, with a blank around each.
class AlignmentStates {
 public:
  AlignmentStates(const Labels& labels, int32_t blank, bool merge_repeated)
      : classes_(2 * labels.size() + 1, blank), merge_repeated_(merge_repeated) {
    for (size_t i = 0; i < labels.size(); ++i) classes_[2 * i + 1] = labels[i];
  }

  int64_t size() const { return std::ssize(classes_); }
  int32_t ClassOf(int64_t state) const { return classes_[state]; }

  // The log of the sum of `scores` over the states one frame away from `state`: those that
  // lead to it for a `direction` of -1, and those that it leads to for 1.
  double SumNeighbours(const double* scores, int64_t state, int direction) const {
    const auto exists = [&](int64_t other) { return other >= 0 && other < size(); };
    const bool is_label = state % 2 == 1;
    const int64_t far = state + 2 * direction;
    const bool can_skip =
        is_label && exists(far) && !(merge_repeated_ && classes_[far] == classes_[state]);
    const double stay = merge_repeated_ || !is_label ? scores[state] : kLogZero;
    const double step = exists(state + direction) ? scores[state + direction] : kLogZero;
    return LogAdd(LogAdd(stay, step), can_skip ? scores[far] : kLogZero);
  }

 private:
  std::vector<int32_t> classes_;
  bool merge_repeated_;
};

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
      const double start = s < 2 ? 0 : kLogZero;
      const double reach = t == 0 ? start : states.SumNeighbours(&forward[(t - 1) * count], s, -1);
      forward[t * count + s] = reach + log_softmax[t * classes + states.ClassOf(s)];
    }
  }
  const double total = LogAdd(forward.back(), count > 1 ? forward[forward.size() - 2] : kLogZero);

  std::vector<double> later(count);  // Of the rest of the alignment, from the next frame's state.
  std::vector<double> current(count);
  std::vector<double> row(classes);
  for (int64_t t = frames - 1; t >= 0; --t) {
    const double* frame = &log_softmax[t * classes];
    for (int64_t c = 0; c < classes; ++c) row[c] = std::exp(frame[c]);
    for (int64_t s = 0; s < count && total != kLogZero; ++s) {
      const double finish = s >= count - 2 ? 0 : kLogZero;
      const double rest = t == frames - 1 ? finish : states.SumNeighbours(later.data(), s, 1);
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

class CtcLossKernel final : public Kernel {
 public:
  explicit CtcLossKernel(bool blank_is_first) : blank_is_first_(blank_is_first) {}

  Status Prepare(PrepareContext& context) override {
    collapse_repeated_ = context.attrs().Bool("preprocess_collapse_repeated");
    merge_repeated_ = context.attrs().Bool("ctc_merge_repeated");
    ignore_long_labels_ = context.attrs().Bool("ignore_longer_outputs_than_inputs");
    return OkStatus();
  }

  Status Run(KernelContext& context) const override {
    const StatusOr<CtcLogits> checked = CtcLogits::Check(context.input(0), context.input(3));
    // Only TensorFlow's decoders call a bad length a failed precondition.
    if (!checked.ok()) return InvalidArgument(MessageOf(checked.status()));
    const CtcLogits& logits = *checked;
    THAW_ASSIGN_OR_RETURN(auto labels,
                          SplitLabels(context.input(1), context.input(2), logits.batch()));
    const auto blank = static_cast<int32_t>(blank_is_first_ ? 0 : logits.classes() - 1);
    std::vector<int64_t> scored;
    for (int64_t b = 0; b < logits.batch(); ++b) {
      const int64_t given = std::ssize(labels[b]);
      THAW_RETURN_IF_ERROR(
          WithContext(Clean(labels[b], blank, logits.classes()), Cat("sequence ", b)));
      THAW_REQUIRE(given <= logits.length(b) || ignore_long_labels_, "sequence ", b, " has ",
                   Count(given, "label"), " but only ", Count(logits.length(b), "frame"),
                   "; ignore_longer_outputs_than_inputs would skip it");
      if (logits.length(b) > 0 && given <= logits.length(b)) scored.push_back(b);
    }
    Tensor losses = Tensor::Zeros(DType::kDouble, {logits.batch()});
    Tensor& gradient =
        context.SetOutput(1, Tensor::Zeros(context.output_type(1), context.input(0).shape()));
    context.pool().ForEachTask(std::ssize(scored), [&](int64_t task, int /*thread*/) {
      const int64_t b = scored[task];
      losses.data<double>()[b] =
          SequenceLoss(logits, b, AlignmentStates(labels[b], blank, merge_repeated_), gradient);
    });
    context.SetOutput(0, Convert(losses, context.output_type(0)));
    return OkStatus();
  }

 private:
  // Blanks, and anything beyond the classes, may pad the end of a sequence.
  Status Clean(Labels& labels, int32_t blank, int64_t classes) const {
    if (collapse_repeated_) labels.erase(std::unique(labels.begin(), labels.end()), labels.end());
    const auto is_padding = [&](int32_t label) { return label == blank || label >= classes; };
    while (!labels.empty() && is_padding(labels.back())) labels.pop_back();
    for (int32_t label : labels) {
      THAW_REQUIRE(label >= 0 && !is_padding(label), "label ", label, " is not one of the ",
                   classes, " classes, or is the blank, ", blank);
    }
    return OkStatus();
  }

  bool blank_is_first_;
  bool collapse_repeated_ = false;
  bool merge_repeated_ = true;
  bool ignore_long_labels_ = false;
};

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

void RegisterCtcLossOps(Registry& registry) {
  const auto add = [&](std::string_view name, std::string_view type, bool blank_is_first) {
    OpBuilder op =
        registry.Op(Cat(name, "(inputs: ", type,
                        ", labels_indices: int64, labels_values: int32, sequence_length: int32)"
                        " -> (loss: ",
                        type, ", gradient: ", type, ")"));
    op.Attrs("preprocess_collapse_repeated: bool = false; ctc_merge_repeated: bool = true")
        .Attrs("ignore_longer_outputs_than_inputs: bool = false")
        .Shape(CtcLossShapes)
        .Gradient(CtcLossGradient)
        .Kernel<CtcLossKernel>(blank_is_first);
    return op;
  };
  add("CTCLoss", "T", false).Attrs("T: wide_floats = float");
  add("CTCLossV2", "float", true);
}

}  // namespace thaw::impl
