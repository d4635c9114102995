#include "runtime/memory/inquiry.h"

#include <algorithm>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "runtime/restore_nodes.h"

namespace thaw::impl {
namespace {

constexpr int64_t kLargestSize = int64_t{1} << 31;  // A graph's own sizes are int32.
constexpr int64_t kLargestSmallest = 1 << 16;

void AddNeededPlaceholders(const GraphDef& graph, Request& request, std::vector<FeedWish>& wishes) {
  std::vector<const NodeDef*> needed = NodeLookup(graph.nodes).NeededBy(request);
  std::ranges::sort(needed);  // Into the order of the file.
  for (const NodeDef* node : needed) {
    if (node->op != "Placeholder" && node->op != "PlaceholderV2") continue;
    wishes.push_back({request.feeds.emplace_back(node->name + ":0")});
  }
}

}  // namespace

StatusOr<FeedWish> ParseShapeWish(std::string_view text) {
  const size_t equals = text.rfind('=');
  THAW_REQUIRE(equals != std::string_view::npos && equals > 0, "'", text,
               "' is not of the form NAME=D0,D1");
  std::string_view sizes = Trim(text.substr(equals + 1));
  if (sizes.starts_with('[') && sizes.ends_with(']')) sizes = sizes.substr(1, sizes.size() - 2);
  Shape shape;
  std::vector<std::string> parts;
  if (!sizes.empty()) parts = absl::StrSplit(std::string(sizes), ',');
  for (const std::string& part : parts) {
    int64_t size = kUnknown;
    THAW_REQUIRE(Trim(part) == "?" || (absl::SimpleAtoi(part, &size) && size >= 0), "'", part,
                 "' in '", text, "' is neither a size nor '?'");
    shape.push_back(size);
  }
  return FeedWish{std::string(text.substr(0, equals)), std::move(shape)};
}

StatusOr<std::unique_ptr<MemoryInquiry>> MemoryInquiry::Open(std::shared_ptr<const Model> model,
                                                             const MemoryQuestion& question,
                                                             const MemoryHost& host,
                                                             Converter convert) {
  auto inquiry = std::make_unique<MemoryInquiry>();
  Request& request = inquiry->request_;
  StepGraph& graph = inquiry->graph_;
  std::vector<FeedWish> wishes = question.feeds;
  for (FeedWish& wish : wishes) {
    wish.name = TensorNamed(*model, wish.name);
    THAW_REQUIRE(std::ranges::count(request.feeds, wish.name) == 0, "'", wish.name,
                 "' is given twice");
    request.feeds.push_back(wish.name);
    if (wish.value.has_value()) wish.shape = wish.value.shape();
  }
  request.fetches = question.fetches;
  request.targets = question.targets;
  const std::optional<TrainingOptions>& training = question.training;
  if (training && !training->loss.empty())
    request.fetches.push_back(TensorNamed(*model, training->loss));
  if (training && !training->train_op.empty()) request.targets.push_back(training->train_op);
  AddNeededPlaceholders(model->graph, request, wishes);

  if (training) {
    THAW_ASSIGN_OR_RETURN(graph, BuildStepGraph(*model, *host.registry, *training, request.feeds));
    if (training->train_op.empty()) request.targets.push_back(graph.target);
    request.feeds.push_back(graph.step_feed);
    wishes.push_back({graph.step_feed, Shape(), Tensor::Scalar<int64_t>(1)});
  } else {
    graph.model = std::make_shared<SharedModel>(std::move(model));
  }
  inquiry->forecaster_ = std::make_unique<Forecaster>(*graph.model, host, graph.slots);
  THAW_RETURN_IF_ERROR(inquiry->forecaster_->Compile(request));
  const std::vector<FeedSpec>& specs = inquiry->forecaster_->feeds();
  for (size_t i = 0; i < wishes.size(); ++i) {
    if (!wishes[i].value.has_value()) continue;
    THAW_ASSIGN_OR_RETURN(wishes[i].value,
                          convert(wishes[i].value, specs[i].dtype, wishes[i].name));
  }
  THAW_ASSIGN_OR_RETURN(inquiry->sizer_, FeedSizer::Create(std::move(wishes), specs));
  THAW_REQUIRE(question.limit || !inquiry->sizer_.has_marked_axis(),
               "a '?' in a shape asks for the largest size that fits, so it needs a limit");
  return inquiry;
}

StatusOr<MemoryForecast> MemoryInquiry::Forecast(SizedFeeds sized) {
  sized_ = std::move(sized);
  return forecaster_->Forecast(sized_.feeds);
}

// Where assumed sizes do not fit together, the feeds may have time on their first axis.
StatusOr<MemoryForecast> MemoryInquiry::ForecastInEitherLayout(
    const std::function<SizedFeeds()>& make_feeds) {
  StatusOr<MemoryForecast> usual = Forecast(make_feeds());
  if (usual.ok()) return usual;
  std::string text(MessageOf(usual.status()));
  for (size_t i = 0; i < sized_.feeds.size(); ++i) {
    if (sized_.assumptions[i].empty() || sized_.feeds[i].shape.rank() == 0) continue;
    text += Cat("\n  assumed for '", request_.feeds[i], "': ", sized_.feeds[i].shape, ", as ",
                sized_.assumptions[i]);
  }
  sizer_.SwapAxes();
  StatusOr<MemoryForecast> swapped = Forecast(make_feeds());
  if (swapped.ok()) return swapped;
  sizer_.SwapAxes();
  return Status(usual.status().code(), text);
}

// A convolution, for one, refuses an input that is shorter than its window.
StatusOr<MemoryForecast> MemoryInquiry::ForecastSmallest(const MemoryFit& axis) {
  Status first;
  for (smallest_ = 2; smallest_ <= kLargestSmallest; smallest_ *= 2) {
    auto forecast = ForecastInEitherLayout([&] { return sizer_.Resized(axis, smallest_); });
    if (forecast.ok()) return forecast;
    first.Update(forecast.status());
  }
  return first;
}

std::optional<int64_t> MemoryInquiry::LargestSize(const MemoryFit& axis, const Test& fits) {
  const int64_t start =
      std::max<int64_t>(sizer_.has_marked_axis() ? smallest_ : sizer_.GivenSize(axis), 1);
  const auto is_good = [&](int64_t size) {
    const StatusOr<MemoryForecast> forecast = Forecast(sizer_.Resized(axis, size));
    return forecast.ok() && fits(*forecast);
  };
  int64_t good = 0;
  int64_t bad = start;
  for (; is_good(bad); bad *= 2) {
    good = bad;
    if (2 * bad >= kLargestSize) return std::nullopt;
  }
  while (bad - good > 1) {
    const int64_t middle = good + (bad - good) / 2;
    (is_good(middle) ? good : bad) = middle;
  }
  return good;
}

std::vector<MemoryFit> MemoryInquiry::FindLargest(const Test& fits) {
  std::vector<MemoryFit> axes = sizer_.OpenAxes();
  for (MemoryFit& axis : axes) axis.largest = LargestSize(axis, fits);
  return axes;
}

StatusOr<MemoryReport> MemoryInquiry::Answer(const Test& fits) {
  MemoryReport report;
  if (sizer_.has_marked_axis()) {
    const MemoryFit axis = sizer_.OpenAxes()[0];
    THAW_RETURN_IF_ERROR(ForecastSmallest(axis).status());
    report.largest = FindLargest(fits);
    const int64_t size = report.largest[0].largest.value_or(0);
    THAW_ASSIGN_OR_RETURN(report.forecast,
                          Forecast(sizer_.Resized(axis, size > 0 ? size : smallest_)));
  } else {
    THAW_ASSIGN_OR_RETURN(report.forecast,
                          ForecastInEitherLayout([&] { return sizer_.AsGiven(); }));
  }
  answered_ = sized_;
  report.fits = fits(report.forecast);
  for (size_t i = 0; i < answered_.feeds.size(); ++i) {
    const DryFeed& feed = answered_.feeds[i];
    if (request_.feeds[i] == graph_.step_feed) continue;
    report.feeds.push_back({request_.feeds[i],
                            Cat(feed.dtype),
                            {feed.shape.begin(), feed.shape.end()},
                            answered_.assumptions[i]});
  }
  return report;
}

std::vector<Tensor> MemoryInquiry::MakeUpFeeds() const {
  int64_t batch = kLargestSize;  // No feed has fewer rows than the batch has.
  for (const DryFeed& feed : answered_.feeds) {
    if (feed.shape.rank() > 0) batch = std::min(batch, feed.shape[0]);
  }
  std::vector<Tensor> values;
  values.reserve(answered_.feeds.size());
  for (const DryFeed& feed : answered_.feeds)
    values.push_back(MakeUpFeed(request_.feeds[values.size()], feed, batch));
  return values;
}

bool FitsLimit(const MemoryForecast& forecast, int64_t limit) {
  int64_t on_gpus = 0;
  for (const DeviceMemory& gpu : std::span(forecast.devices).first(forecast.devices.size() - 1))
    on_gpus = std::max(on_gpus, gpu.peak_bytes);
  return (on_gpus > 0 ? on_gpus : forecast.devices.back().peak_bytes) <= limit;
}

}  // namespace thaw::impl
