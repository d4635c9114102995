// From the shapes that a user gives to all the feeds that a request needs.
#ifndef THAW_RUNTIME_MEMORY_FEEDS_H_
#define THAW_RUNTIME_MEMORY_FEEDS_H_

#include <optional>
#include <string>
#include <vector>

#include "runtime/compiler.h"
#include "runtime/memory/dry_run.h"

namespace thaw::impl {

struct FeedWish {
  std::string name;  // "node:port"
  // None leaves it to be assumed. kUnknown marks the axis whose largest size is wanted.
  std::optional<Shape> shape;
  Tensor value;  // May have none.
};

struct SizedFeeds {
  std::vector<DryFeed> feeds;
  std::vector<std::string> assumptions;  // One for each; empty where there is none.
};

// The batch and the length are the first two axes of the largest feed that was given.
class FeedSizer {
 public:
  static StatusOr<FeedSizer> Create(std::vector<FeedWish> wishes, std::vector<FeedSpec> specs);

  // The marked axis if there is one; otherwise those of the batch and the length that are open.
  std::vector<MemoryFit> OpenAxes() const;
  bool has_marked_axis() const { return has_marked_axis_; }
  int64_t GivenSize(const MemoryFit& axis) const;

  SizedFeeds AsGiven() const { return Complete(wishes_); }
  // Other feeds that share the axis change with it.
  SizedFeeds Resized(const MemoryFit& axis, int64_t size) const;

  // Takes the first axis for the length and the second for the batch, or the other way round.
  void SwapAxes() { batch_axis_ = 1 - batch_axis_; }

 private:
  SizedFeeds Complete(const std::vector<FeedWish>& wishes) const;
  bool IsOpen(size_t feed, int axis) const { return specs_[feed].shape.dim(axis) == kUnknown; }

  std::vector<FeedWish> wishes_;
  std::vector<FeedSpec> specs_;
  size_t lead_ = 0;
  Shape lead_shape_;
  int batch_axis_ = 0;
  bool has_marked_axis_ = false;
};

// Values that most graphs accept, for a real run with a feed that has none.
Tensor MakeUpFeed(const std::string& name, const DryFeed& feed, int64_t batch);

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_MEMORY_FEEDS_H_
