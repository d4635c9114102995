// Keeping the best of boxes that overlap.
#include <queue>

#include "core/op.h"
#include "kernels/image/register.h"

namespace thaw::impl {
namespace {

struct SuppressionLimits {
  int64_t most_boxes = 0;
  float overlap = 0;                                   // More than this suppresses a box.
  float score = std::numeric_limits<float>::lowest();  // A box needs more than this.
  float sigma = 0;  // Where positive, an overlap only lowers a score (Soft-NMS).
};

struct ScoredBox {
  // The queue gives the highest score first, and of equal ones the earliest box.
  bool operator<(const ScoredBox& other) const {
    return score < other.score || (score == other.score && index > other.index);
  }

  int32_t index = 0;
  float score = 0;
  int32_t compared = 0;  // How many of the kept boxes the score allows for.
};

// Boxes or scores that lie `stride` floats apart.
struct SpacedFloats {
  const float* operator[](int64_t index) const { return first + index * stride; }

  const float* first;
  int64_t stride;
};

// A box is any two opposite corners: [y, x, y, x].
float IntersectionOverUnion(const float* a, const float* b) {
  float a_area = 1;
  float b_area = 1;
  float shared = 1;
  for (int axis = 0; axis < 2; ++axis) {
    const auto [a_low, a_high] = std::minmax(a[axis], a[axis + 2]);
    const auto [b_low, b_high] = std::minmax(b[axis], b[axis + 2]);
    a_area *= a_high - a_low;
    b_area *= b_high - b_low;
    shared *= std::max(std::min(a_high, b_high) - std::max(a_low, b_low), 0.0F);
  }
  return a_area <= 0 || b_area <= 0 ? 0 : shared / (a_area + b_area - shared);
}

// Lowers the score of `box` for the kept boxes that it has not met. False where it drops out.
bool SurvivesKept(ScoredBox& box, const std::vector<ScoredBox>& kept, SpacedFloats boxes,
                  const SuppressionLimits& limits) {
  const int first = std::exchange(box.compared, static_cast<int32_t>(kept.size()));
  // Overlapping boxes tend to have like scores, so the latest are the likeliest to suppress.
  for (int i = box.compared - 1; i >= first; --i) {
    const float overlap = IntersectionOverUnion(boxes[box.index], boxes[kept[i].index]);
    if (limits.sigma > 0) {
      box.score *= std::exp(-0.5F / limits.sigma * overlap * overlap);
    } else if (!(overlap <= limits.overlap)) {
      return false;
    }
    if (!(box.score > limits.score)) return false;
  }
  return true;
}

std::vector<ScoredBox> SuppressBoxes(SpacedFloats boxes, SpacedFloats scores, int64_t count,
                                     const SuppressionLimits& limits) {
  std::vector<ScoredBox> candidates;
  for (int64_t i = 0; i < count; ++i) {
    if (*scores[i] > limits.score) candidates.push_back({static_cast<int32_t>(i), *scores[i]});
  }
  std::priority_queue queue(std::less<>(), std::move(candidates));
  std::vector<ScoredBox> kept;
  while (std::ssize(kept) < limits.most_boxes && !queue.empty()) {
    ScoredBox box = queue.top();
    queue.pop();
    const float score = box.score;
    if (!SurvivesKept(box, kept, boxes, limits)) continue;
    if (box.score == score) {
      kept.push_back(box);
    } else {
      queue.push(box);
    }
  }
  return kept;
}

// Reads whichever of the limits the op has. Input 2 is the number of boxes in all of them.
StatusOr<SuppressionLimits> ReadSuppressionLimits(const KernelContext& context) {
  SuppressionLimits limits;
  if (context.attrs().Has("iou_threshold")) limits.overlap = context.attrs().Float("iou_threshold");
  for (int i = 2; i < context.num_inputs(); ++i) {
    const std::string& name = context.call().op->inputs[i].name;
    const Tensor& value = context.input(i);
    THAW_REQUIRE(value.rank() == 0, name, " must be a scalar, but has shape ", value.shape());
    if (name == "iou_threshold") limits.overlap = static_cast<float>(RealAt(value));
    if (name == "score_threshold") limits.score = static_cast<float>(RealAt(value));
    if (name == "soft_nms_sigma") limits.sigma = static_cast<float>(RealAt(value));
  }
  limits.most_boxes = IntAt(context.input(2));
  THAW_REQUIRE(limits.most_boxes >= 0, "max_output_size is ", limits.most_boxes,
               ", which is negative");
  THAW_REQUIRE(limits.overlap >= 0 && limits.overlap <= 1, "iou_threshold is ", limits.overlap,
               ", which is not in [0, 1]");
  THAW_REQUIRE(limits.sigma >= 0, "soft_nms_sigma is ", limits.sigma, ", but must be at least 0");
  return limits;
}

bool PadsSelection(const Attrs& attrs) {
  return attrs.Has("pad_to_max_output_size") && attrs.Bool("pad_to_max_output_size");
}

// The outputs are the indices, then in V5 the scores, then from V4 on their number.
Status SuppressionShape(ShapeContext& context) {
  const int64_t length = PadsSelection(context.attrs()) ? context.SizeFromInput(2) : kUnknown;
  for (int i = 0; i < context.num_outputs(); ++i) context.Set(i, {length});
  if (context.num_outputs() > 1) context.Set(context.num_outputs() - 1, PartialShape::Scalar());
  return OkStatus();
}

Status NonMaxSuppression(KernelContext& context) {
  const Tensor& boxes = context.input(0);
  const Tensor& scores = context.input(1);
  THAW_REQUIRE(scores.rank() == 1 && boxes.shape() == Shape({scores.size(), 4}),
               "boxes and scores must have shapes [n,4] and [n], but have ", boxes.shape(), " and ",
               scores.shape());
  THAW_ASSIGN_OR_RETURN(const SuppressionLimits limits, ReadSuppressionLimits(context));
  const std::vector<ScoredBox> kept =
      SuppressBoxes({boxes.data<float>(), 4}, {scores.data<float>(), 1}, scores.size(), limits);
  const int64_t length = PadsSelection(context.attrs()) ? limits.most_boxes : std::ssize(kept);
  Tensor& indices = context.SetOutput(0, Tensor::Zeros(DType::kInt32, {length}));
  std::ranges::transform(kept, indices.data<int32_t>(), &ScoredBox::index);
  if (context.num_outputs() > 2) {
    Tensor& kept_scores = context.SetOutput(1, Tensor::Zeros(DType::kFloat, {length}));
    std::ranges::transform(kept, kept_scores.data<float>(), &ScoredBox::score);
  }
  if (context.num_outputs() > 1) {
    context.SetOutput(context.num_outputs() - 1, Tensor::Scalar(static_cast<int32_t>(kept.size())));
  }
  return OkStatus();
}

struct Detection {
  const float* box;
  float score;
  int64_t label;
};

// The boxes of one image that survive within their classes, best first.
std::vector<Detection> DetectInImage(const Tensor& boxes, const Tensor& scores,
                                     const SuppressionLimits& limits, ThreadPool& pool) {
  const int64_t count = scores.dim(0);
  const int64_t classes = scores.dim(1);
  if (count == 0) return {};
  const auto boxes_of = [&](int64_t label) {
    return SpacedFloats{boxes.data<float>() + (boxes.dim(1) > 1 ? 4 * label : 0), 4 * boxes.dim(1)};
  };
  std::vector<std::vector<ScoredBox>> kept(classes);
  pool.ParallelFor(classes, 20.0 * count, [&](int64_t first, int64_t last) {
    for (int64_t label = first; label < last; ++label) {
      kept[label] =
          SuppressBoxes(boxes_of(label), {scores.data<float>() + label, classes}, count, limits);
    }
  });
  std::vector<Detection> detections;
  for (int64_t label = 0; label < classes; ++label) {
    for (const ScoredBox& box : kept[label]) {
      detections.push_back({boxes_of(label)[box.index], box.score, label});
    }
  }
  std::ranges::stable_sort(detections, std::greater<>(), &Detection::score);
  return detections;
}

// How many detections there is room for in each image. Any argument may be unknown.
int64_t DetectionSlots(const Attrs& attrs, int64_t per_class, int64_t total, int64_t classes) {
  if (!attrs.Bool("pad_per_class")) return total;
  return per_class < 0 || classes < 0 ? kUnknown : std::min(total, per_class * classes);
}

Status CombinedSuppressionShape(ShapeContext& context) {
  const int64_t batch = context.input(0).dim(0);
  const int64_t slots = DetectionSlots(context.attrs(), context.SizeFromInput(2),
                                       context.SizeFromInput(3), context.input(1).dim(2));
  context.Set(0, {batch, slots, 4});
  context.Set(1, {batch, slots});
  context.Set(2, {batch, slots});
  context.Set(3, {batch});
  return OkStatus();
}

Status CombinedSuppression(KernelContext& context) {
  const Tensor& boxes = context.input(0);
  const Tensor& scores = context.input(1);
  THAW_REQUIRE(scores.rank() == 3 && boxes.rank() == 4 &&
                   boxes.shape() == Shape({scores.dim(0), scores.dim(1),
                                           boxes.dim(2) == 1 ? 1 : scores.dim(2), 4}),
               "boxes and scores must have shapes [batch,n,1 or classes,4] and [batch,n,classes], "
               "but have ",
               boxes.shape(), " and ", scores.shape());
  THAW_ASSIGN_OR_RETURN(const SuppressionLimits limits, ReadSuppressionLimits(context));
  const int64_t total = IntAt(context.input(3));
  THAW_REQUIRE(limits.most_boxes > 0 && total > 0, "max_output_size_per_class (", limits.most_boxes,
               ") and max_total_size (", total, ") must be positive");
  const int64_t batch = scores.dim(0);
  const int64_t slots = DetectionSlots(context.attrs(), limits.most_boxes, total, scores.dim(2));
  const auto zeros = [&](int index, Shape shape) {
    return context.SetOutput(index, Tensor::Zeros(DType::kFloat, std::move(shape))).data<float>();
  };
  float* kept_boxes = zeros(0, {batch, slots, 4});
  float* kept_scores = zeros(1, {batch, slots});
  float* kept_labels = zeros(2, {batch, slots});
  auto* counts = context.Allocate(3, {batch}).data<int32_t>();
  const bool clips = context.attrs().Bool("clip_boxes");
  for (int64_t image = 0; image < batch; ++image) {
    const std::vector<Detection> detections =
        DetectInImage(boxes.Row(image), scores.Row(image), limits, context.pool());
    counts[image] = static_cast<int32_t>(std::min<int64_t>(std::ssize(detections), slots));
    for (int64_t i = 0; i < counts[image]; ++i) {
      const int64_t slot = image * slots + i;
      std::transform(detections[i].box, detections[i].box + 4, kept_boxes + 4 * slot,
                     [&](float corner) { return clips ? std::clamp(corner, 0.0F, 1.0F) : corner; });
      kept_scores[slot] = detections[i].score;
      kept_labels[slot] = static_cast<float>(detections[i].label);
    }
  }
  return OkStatus();
}

}  // namespace

void RegisterImageSuppressionOps(Registry& registry) {
  registry
      .Op("NonMaxSuppression(boxes: float, scores: float, max_output_size: int32) -> "
          "(selected_indices: int32)")
      .Attrs("iou_threshold: float = 0.5")
      .Shape(SuppressionShape)
      .Kernel(NonMaxSuppression);

  const auto version = [&](int number, std::string_view limits, std::string_view more_outputs) {
    OpBuilder op = registry.Op(Cat("NonMaxSuppressionV", number,
                                   "(boxes: T, scores: T, max_output_size: int32, ", limits,
                                   ") -> (selected_indices: int32", more_outputs, ")"));
    op.Attrs("T: {float16, float} = float");
    if (number <= 4) op.Attrs("T_threshold: {float16, float} = float");
    if (number >= 4) op.Attrs("pad_to_max_output_size: bool = false");
    op.Shape(SuppressionShape).Kernel(NonMaxSuppression).ComputeAs("T", WidenHalves);
  };
  constexpr std::string_view kBoth = "iou_threshold: T_threshold, score_threshold: T_threshold";
  version(2, "iou_threshold: T_threshold", "");
  version(3, kBoth, "");
  version(4, kBoth, ", valid_outputs: int32");
  version(5, "iou_threshold: T, score_threshold: T, soft_nms_sigma: T",
          ", selected_scores: T, valid_outputs: int32");

  registry
      .Op("CombinedNonMaxSuppression(boxes: float, scores: float, max_output_size_per_class: "
          "int32, max_total_size: int32, iou_threshold: float, score_threshold: float) -> "
          "(nmsed_boxes: float, nmsed_scores: float, nmsed_classes: float, valid_detections: "
          "int32)")
      .Attrs("pad_per_class: bool = false; clip_boxes: bool = true")
      .Shape(CombinedSuppressionShape)
      .Kernel(CombinedSuppression);
}

}  // namespace thaw::impl
