// What stays in memory between runs: constants, variables, and their packed copies.
#ifndef THAW_RUNTIME_MEMORY_RESIDENTS_H_
#define THAW_RUNTIME_MEMORY_RESIDENTS_H_

#include <deque>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <unordered_map>

#include "core/packing_kernel.h"
#include "core/variable.h"
#include "runtime/memory/phantom_device.h"

namespace thaw::impl {

// A dry run learns who they are and where they live as it meets them. They add to its peak.
class Residents {
 public:
  using ShapeFinder = std::function<StatusOr<Shape>(const Variable&)>;

  // A real plan would take the variables in `frozen` as constants.
  Residents(PhantomDevice& host, ShapeFinder find_shape, std::set<const Variable*> frozen)
      : host_(host), find_shape_(std::move(find_shape)), frozen_(std::move(frozen)) {}

  // Returns what stands for the constant in the run.
  Tensor AddConstant(const Tensor& constant, PhantomDevice& device);
  // Moves the variable to `device`. Throws StatusError where nothing tells its shape.
  Tensor ValueOf(const Variable& variable, PhantomDevice& device);
  void MarkOptimizerState(const Variable& variable);

  // The node reads `tensor` as it is. A constant has no name, so it takes its first reader's.
  void NoteRead(const Tensor& tensor, const std::string& node);
  // The node would pack `tensor`. False, with no effect, unless that is constant.
  bool NotePacked(const Tensor& tensor, const std::string& node, int64_t bytes);

  void AddTo(const PhantomDevice& device, DeviceMemory& memory) const;

 private:
  struct Resident {
    Tensor value;
    const PhantomDevice* device = nullptr;
    std::string name;
    MemoryUse use = MemoryUse::kWeights;
    const Variable* variable = nullptr;
    bool is_read = false;
    int64_t packed_bytes = 0;
  };

  Resident* Find(const Tensor& tensor);

  PhantomDevice& host_;
  ShapeFinder find_shape_;
  std::set<const Variable*> frozen_;
  std::deque<Resident> residents_;
  std::map<std::pair<const void*, size_t>, Resident*> by_source_;
  std::unordered_map<const void*, Resident*> by_address_;
  std::unordered_map<const Variable*, Resident*> by_variable_;
};

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_MEMORY_RESIDENTS_H_
