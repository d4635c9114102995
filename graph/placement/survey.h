// The facts about a graph and a machine that every step of placing reads.
#ifndef THAW_GRAPH_PLACEMENT_SURVEY_H_
#define THAW_GRAPH_PLACEMENT_SURVEY_H_

#include <cstdint>
#include <span>
#include <vector>

#include "graph/placer.h"

namespace thaw::impl {

// Bit i stands for device i.
using DeviceSet = uint64_t;

constexpr DeviceSet OnlyDevice(int device) { return DeviceSet{1} << device; }

class GraphSurvey {
 public:
  struct Reader {
    const Node* node;
    int input;
  };

  GraphSurvey(const Graph& graph, std::span<const DeviceName> devices);

  const Graph& graph() const { return graph_; }
  std::span<const DeviceName> devices() const { return devices_; }
  int host() const { return static_cast<int>(devices_.size()) - 1; }
  DeviceSet gpus() const { return gpus_; }
  DeviceSet all() const { return all_; }
  bool IsGpu(int device) const { return (gpus_ & OnlyDevice(device)) != 0; }

  // The executor's own ops run anywhere, with no kernel.
  DeviceSet DevicesThatRun(const Node& node) const;
  const KernelDef* KernelOn(int device, const Node& node) const;
  std::span<const Reader> ReadersOf(const Node& node) const { return readers_[node.id]; }

  // These three say where a tensor would be if its node ran on a GPU.
  bool StaysOnHost(const Value& output) const;
  bool ReadsOnHost(const Node& node, int input) const;
  // Where it is read on the GPU, and was made there.
  bool FlowsOnDevice(const Node& node, int input) const;

 private:
  struct Kernels {
    const KernelDef* cpu = nullptr;
    const KernelDef* gpu = nullptr;
  };

  const Graph& graph_;
  std::span<const DeviceName> devices_;
  DeviceSet gpus_ = 0;
  DeviceSet all_ = 0;
  std::vector<Kernels> kernels_;              // By node id.
  std::vector<std::vector<Reader>> readers_;  // Likewise; only where there is a choice to make.
};

// Control flow that hands a value on unchanged: Merge, `_Carry`, Switch and the like.
bool IsTransit(const Node& node);
// The inputs of which one comes out as `output`, unchanged. None where it is computed.
ArgRange InputsPassedTo(const Value& output);

}  // namespace thaw::impl

#endif  // THAW_GRAPH_PLACEMENT_SURVEY_H_
