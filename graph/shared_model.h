#ifndef THAW_GRAPH_SHARED_MODEL_H_
#define THAW_GRAPH_SHARED_MODEL_H_

#include <memory>
#include <mutex>
#include <utility>

#include "graph/model.h"

namespace thaw::impl {

// A model that can gain nodes while sessions use it. Each version is immutable, and has all
// the nodes of those before, so a plan compiled from an earlier one stays right.
class SharedModel {
 public:
  explicit SharedModel(std::shared_ptr<const Model> model)
      : first_(model), latest_(std::move(model)) {}

  // As it was loaded. This reference lasts.
  const Model& first() const { return *first_; }
  std::shared_ptr<const Model> latest() const {
    const std::lock_guard lock(mutex_);
    return latest_;
  }

  // `add_nodes` takes a GraphDef& and returns a StatusOr. What it added is kept unless that is an
  // error.
  template <typename AddNodes>
  auto Grow(const AddNodes& add_nodes) {
    const std::lock_guard lock(mutex_);
    auto grown = std::make_shared<Model>(*latest_);
    auto result = add_nodes(grown->graph);
    if (result.ok()) latest_ = std::move(grown);
    return result;
  }

 private:
  const std::shared_ptr<const Model> first_;
  mutable std::mutex mutex_;
  std::shared_ptr<const Model> latest_;
};

}  // namespace thaw::impl

#endif  // THAW_GRAPH_SHARED_MODEL_H_
