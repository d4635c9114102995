#include "runtime/memory/feeds.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "core/convert.h"

namespace thaw::impl {
namespace {

constexpr int64_t kStepsForEachLabel = 4;  // Speech has about that many frames to a character.

bool NameHas(const std::string& name, std::string_view word) {
  return absl::AsciiStrToLower(name).find(word) != std::string::npos;
}

bool HoldsLengths(const std::string& name, DType dtype, const Shape& shape) {
  return kIntegers.contains(dtype) && shape.rank() <= 1 && NameHas(name, "len");
}

bool HoldsSparseIndices(const std::string& name, DType dtype, const PartialShape& shape) {
  return dtype == DType::kInt64 && shape.rank() == 2 && shape.dim(1) == 2 && NameHas(name, "ind");
}

Tensor FilledWith(DType dtype, const Shape& shape, double value) {
  Tensor filled(DType::kDouble, shape);
  std::ranges::fill(filled.values<double>(), value);
  return Convert(filled, dtype);
}

bool IsMarked(const FeedWish& wish) {
  return wish.shape && std::ranges::count(*wish.shape, kUnknown) > 0;
}

struct BatchSizes {
  int64_t batch = 1;
  int64_t length = 1;
  int batch_axis = 0;
  std::optional<int64_t> labels;  // Where the feeds have a sparse matrix.
};

Shape AssumeShape(const std::string& name, const FeedSpec& spec, const BatchSizes& sizes,
                  std::string& assumption) {
  if (!spec.shape.has_rank()) assumption = "a scalar";
  Shape shape = spec.shape.dims();
  const bool counts_labels = sizes.labels && (HoldsSparseIndices(name, spec.dtype, spec.shape) ||
                                              (shape.rank() == 1 && NameHas(name, "val")));
  std::vector<std::string> parts;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] != kUnknown) continue;
    const bool is_batch =
        parts.empty() !=
        (sizes.batch_axis == 1 && spec.shape.dim(1) == kUnknown && shape.rank() > 1 && axis <= 1);
    shape[axis] = counts_labels ? *sizes.labels : (is_batch ? sizes.batch : sizes.length);
    parts.push_back(counts_labels
                        ? Cat(*sizes.labels / std::max<int64_t>(sizes.batch, 1), " labels to a row")
                        : Cat("axis ", axis, " is the ", is_batch ? "batch" : "length"));
  }
  if (!parts.empty()) assumption = Join(parts, ", ");
  return shape;
}

}  // namespace

StatusOr<FeedSizer> FeedSizer::Create(std::vector<FeedWish> wishes, std::vector<FeedSpec> specs) {
  FeedSizer sizer;
  std::tuple<bool, bool, int, int64_t> best;
  for (size_t i = 0; i < wishes.size(); ++i) {
    const FeedWish& wish = wishes[i];
    const PartialShape& declared = specs[i].shape;
    const bool is_given = wish.shape.has_value();
    Shape shape = wish.shape.value_or(declared.dims());
    THAW_REQUIRE(!is_given || declared.IsCompatibleWith(shape), "'", wish.name, "' is ",
                 specs[i].dtype, declared, ", so it cannot have the shape ", PartialShape(shape));
    for (int axis = 0; is_given && axis < shape.rank(); ++axis) {
      THAW_REQUIRE(shape[axis] != kUnknown || declared.dim(axis) == kUnknown, "axis ", axis,
                   " of '", wish.name, "' cannot vary: the graph fixes it at ", declared.dim(axis));
    }
    std::ranges::replace(shape, kUnknown, 1);
    const std::tuple rank(IsMarked(wish), is_given && shape.rank() > 0,
                          HoldsSparseIndices(wish.name, specs[i].dtype, shape) ? 0 : shape.rank(),
                          shape.num_elements());
    sizer.has_marked_axis_ |= IsMarked(wish);
    if (i > 0 && rank <= best) continue;
    best = rank;
    sizer.lead_ = i;
    sizer.lead_shape_ = shape;
  }
  sizer.wishes_ = std::move(wishes);
  sizer.specs_ = std::move(specs);
  return sizer;
}

std::vector<MemoryFit> FeedSizer::OpenAxes() const {
  std::vector<MemoryFit> axes;
  for (int axis = 0; axis < lead_shape_.rank(); ++axis) {
    const FeedWish& lead = wishes_[lead_];
    if (has_marked_axis_ && lead.shape && (*lead.shape)[axis] == kUnknown)
      return {{"?", lead.name, axis}};
    if (!has_marked_axis_ && axis < 2 && IsOpen(lead_, axis))
      axes.push_back({axis == batch_axis_ ? "batch" : "length", lead.name, axis});
  }
  return axes;
}

int64_t FeedSizer::GivenSize(const MemoryFit& axis) const { return lead_shape_[axis.feed_axis]; }

SizedFeeds FeedSizer::Resized(const MemoryFit& axis, int64_t size) const {
  std::vector<FeedWish> wishes = wishes_;
  const int64_t given = GivenSize(axis);
  if (!wishes[lead_].shape) wishes[lead_].shape = lead_shape_;
  for (size_t i = 0; i < wishes.size() && (has_marked_axis_ || size != given); ++i) {
    FeedWish& wish = wishes[i];
    if (!wish.shape) continue;
    Shape& shape = *wish.shape;
    const Shape before = shape;
    if (has_marked_axis_) {
      std::ranges::replace(shape, kUnknown, size);
    } else if (const int shared = shape.rank() == 1 && axis.axis == "batch" ? 0 : axis.feed_axis;
               shared < shape.rank() && shape[shared] == given && IsOpen(i, shared)) {
      shape[shared] = size;
    }
    if (shape != before || HoldsLengths(wish.name, specs_[i].dtype, shape)) wish.value.Reset();
  }
  return Complete(wishes);
}

SizedFeeds FeedSizer::Complete(const std::vector<FeedWish>& wishes) const {
  BatchSizes sizes{.batch_axis = lead_shape_.rank() > 1 ? batch_axis_ : 0};
  if (lead_shape_.rank() > 0) {
    const Shape lead = wishes[lead_].shape.value_or(lead_shape_);
    sizes.batch = lead[sizes.batch_axis];
    if (lead.rank() > 1) sizes.length = lead[1 - sizes.batch_axis];
  }
  for (size_t i = 0; i < wishes.size(); ++i) {
    if (!HoldsSparseIndices(wishes[i].name, specs_[i].dtype, specs_[i].shape)) continue;
    const Shape assumed = {sizes.batch * std::max<int64_t>(sizes.length / kStepsForEachLabel, 1)};
    sizes.labels = wishes[i].shape.value_or(assumed)[0];
  }

  SizedFeeds sized;
  for (size_t i = 0; i < wishes.size(); ++i) {
    const FeedWish& wish = wishes[i];
    std::string& assumption = sized.assumptions.emplace_back();
    DryFeed& feed = sized.feeds.emplace_back(DryFeed{specs_[i].dtype, {}, wish.value});
    feed.shape = wish.shape ? *wish.shape : AssumeShape(wish.name, specs_[i], sizes, assumption);
    if (feed.value.has_value()) continue;
    const char* separator = assumption.empty() ? "" : "; ";
    if (HoldsLengths(wish.name, feed.dtype, feed.shape) &&
        IsWorthKnowing(feed.dtype, feed.shape.num_elements())) {
      feed.value = FilledWith(feed.dtype, feed.shape, static_cast<double>(sizes.length));
      assumption += Cat(separator, "every length is ", sizes.length);
    } else if (feed.dtype == DType::kString) {
      assumption += Cat(separator, "the text is not counted");
    } else if (feed.shape.rank() == 0) {
      assumption += Cat(separator, "any value");
    }
  }
  return sized;
}

Tensor MakeUpFeed(const std::string& name, const DryFeed& feed, int64_t batch) {
  if (feed.value.has_value()) return feed.value.Clone();
  if (feed.shape.rank() == 0 && kPlain.contains(feed.dtype))
    return FilledWith(feed.dtype, feed.shape, kFloats.contains(feed.dtype) ? 0.5 : 1);
  Tensor value = Tensor::Zeros(feed.dtype, feed.shape);
  if (HoldsSparseIndices(name, feed.dtype, feed.shape)) {
    const int64_t in_row = (value.dim(0) - 1) / std::max<int64_t>(batch, 1) + 1;
    for (int64_t i = 0; i < value.dim(0); ++i) {
      value.data<int64_t>()[2 * i] = i / in_row;
      value.data<int64_t>()[2 * i + 1] = i % in_row;
    }
  }
  return value;
}

}  // namespace thaw::impl
