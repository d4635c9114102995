#include "runtime/diagnosis/placing.h"

#include <algorithm>

#include "graph/extract.h"
#include "graph/pin.h"

namespace thaw::impl {

Registry RegistryForPlacing(const Examination& examination) {
  Registry registry = examination.registry();
  const Target& target = examination.target();
  if (target.is_this_process) return registry;
  for (const std::string_view op : examination.registry().OpNames()) {
    const std::vector<const KernelDef*> kernels = target.kernels.KernelsOf(op);
    for (const std::string_view device : {kCpu, kGpu}) {
      registry.RemoveKernels(op, device);
      if (kernels.empty()) registry.AddKernel({.op = Cat(op), .device = Cat(device)});
    }
    for (const KernelDef* kernel : kernels) registry.AddKernel(*kernel);
  }
  return registry;
}

std::vector<DeviceName> DevicesOf(const Examination& examination) {
  constexpr int kMostGpus = 63;  // The placer's limit.
  int asked = 1;
  for (const JudgedNode& node : examination.graph().nodes()) {
    const DevicePin pin = DevicePin::Parse(node.pin).value_or(DevicePin());
    if (pin.type == kGpu) asked = std::max(asked, std::min(pin.index.value_or(0), kMostGpus) + 1);
  }
  std::vector<DeviceName> devices;
  const int gpus = std::min(examination.target().gpus.value_or(asked), kMostGpus);
  devices.reserve(gpus + 1);
  for (int i = 0; i < gpus; ++i) devices.push_back({Cat(kGpu), i});
  devices.push_back({Cat(kCpu), 0});
  return devices;
}

Graph ExtractForPlacing(const JudgedGraph& judged, const Registry& registry,
                        const Request& request) {
  StatusOr<Graph> graph = Extract(judged.source(), judged.index(), registry, request);
  ThrowIfFailed(graph.status());
  for (Node* node : graph->nodes()) {
    // Whether the process exists is judged apart. What matters here is its device.
    const std::optional<DevicePin> pin = DevicePin::Parse(node->pin);
    if (pin && pin->is_remote) {
      node->pin = pin->type.empty() ? "" : Cat("/device:", pin->type, ":", pin->index.value_or(0));
    }
  }
  return *std::move(graph);
}

}  // namespace thaw::impl
