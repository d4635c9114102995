// A question about memory, and the search for the largest feeds that fit.
#ifndef THAW_RUNTIME_MEMORY_INQUIRY_H_
#define THAW_RUNTIME_MEMORY_INQUIRY_H_

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "runtime/memory/feeds.h"
#include "runtime/memory/forecaster.h"
#include "runtime/training/step_graph.h"

namespace thaw::impl {

struct MemoryQuestion {
  std::vector<FeedWish> feeds;
  std::vector<std::string> fetches;
  std::vector<std::string> targets;
  std::optional<TrainingOptions> training;  // For a step of training, in place of those two.
  std::optional<int64_t> limit;
  bool measures = false;
};

// Reads "NAME=32,873,26", where a size may be "?". "NAME=" is a scalar.
StatusOr<FeedWish> ParseShapeWish(std::string_view text);

class MemoryInquiry {
 public:
  using Test = std::function<bool(const MemoryForecast&)>;
  using Converter = StatusOr<Tensor> (*)(Tensor value, DType dtype, std::string_view name);

  // `host` must outlive it.
  static StatusOr<std::unique_ptr<MemoryInquiry>> Open(std::shared_ptr<const Model> model,
                                                       const MemoryQuestion& question,
                                                       const MemoryHost& host, Converter convert);

  // With a marked axis, the forecast is for the largest size that `fits`, or else the smallest.
  StatusOr<MemoryReport> Answer(const Test& fits);
  std::vector<MemoryFit> FindLargest(const Test& fits);

  // For a real run of what Answer forecast.
  const StepGraph& graph() const { return graph_; }
  const Request& request() const { return request_; }
  std::vector<Tensor> MakeUpFeeds() const;

 private:
  StatusOr<MemoryForecast> Forecast(SizedFeeds sized);
  StatusOr<MemoryForecast> ForecastInEitherLayout(const std::function<SizedFeeds()>& make_feeds);
  std::optional<int64_t> LargestSize(const MemoryFit& axis, const Test& fits);
  StatusOr<MemoryForecast> ForecastSmallest(const MemoryFit& axis);

  StepGraph graph_;
  Request request_;
  std::unique_ptr<Forecaster> forecaster_;
  FeedSizer sizer_;
  SizedFeeds sized_;  // Of the latest forecast.
  SizedFeeds answered_;
  int64_t smallest_ = 0;  // Of the marked axis, at which the graph runs.
};

// Whether each GPU's peak is within `limit`; or the host's, where no GPU holds anything.
bool FitsLimit(const MemoryForecast& forecast, int64_t limit);

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_MEMORY_INQUIRY_H_
