#include "graph/placement/survey.h"

namespace thaw::impl {

GraphSurvey::GraphSurvey(const Graph& graph, std::span<const DeviceName> devices)
    : graph_(graph), devices_(devices), kernels_(graph.id_limit()), readers_(graph.id_limit()) {
  for (int device = 0; device <= host(); ++device) {
    all_ |= OnlyDevice(device);
    if (devices[device].type != kCpu) gpus_ |= OnlyDevice(device);
  }
  for (const Node* node : graph.nodes()) {
    for (int i = 0; gpus_ != 0 && i < std::ssize(node->inputs); ++i) {
      readers_[node->inputs[i].node->id].push_back({node, i});
    }
    if (node->Is(kHandledByExecutor)) continue;
    const auto find = [&](std::string_view type) {
      return graph.registry().FindKernel(node->call.op->name, type, node->attrs()).kernel;
    };
    kernels_[node->id] = {find(kCpu), gpus_ != 0 ? find(kGpu) : nullptr};
  }
}

DeviceSet GraphSurvey::DevicesThatRun(const Node& node) const {
  if (node.Is(kHandledByExecutor)) return all_;
  const Kernels& kernels = kernels_[node.id];
  return (kernels.cpu != nullptr ? all_ & ~gpus_ : 0) | (kernels.gpu != nullptr ? gpus_ : 0);
}

const KernelDef* GraphSurvey::KernelOn(int device, const Node& node) const {
  return IsGpu(device) ? kernels_[node.id].gpu : kernels_[node.id].cpu;
}

bool GraphSurvey::StaysOnHost(const Value& output) const {
  const Node& node = *output.node;
  if (node.Is("_Feed") || (node.Is("Merge") && output.port == 1)) return true;
  const KernelDef* kernel = kernels_[node.id].gpu;
  return kernel != nullptr && !kernel->host_memory.empty() &&
         kernel->IsOnHost(node.call.output_arg(output.port));
}

bool GraphSurvey::ReadsOnHost(const Node& node, int input) const {
  if (node.Is("_Branch") || node.Is("LoopCond")) return true;
  if (IsTransit(node)) return input == 1 && node.call.op->name.ends_with("Switch");
  const KernelDef* kernel = kernels_[node.id].gpu;
  if (kernel == nullptr) return input == 0 && node.Is("Assert");
  return !kernel->host_memory.empty() && kernel->IsOnHost(node.call.input_arg(input));
}

bool GraphSurvey::FlowsOnDevice(const Node& node, int input) const {
  const Value& value = node.inputs[input];
  return kPlain.contains(value.dtype()) && !value.node->Is("Const") && !StaysOnHost(value) &&
         !node.Is(kShapeOnly) && !node.Is("_Fetch") && !ReadsOnHost(node, input);
}

bool IsTransit(const Node& node) {
  if (!node.Is(kHandledByExecutor)) return false;
  std::string_view op = node.call.op->name;
  if (op.starts_with("Ref")) op.remove_prefix(3);
  if (op.starts_with('_')) op.remove_prefix(1);
  return op == "Hold" || op == "Carry" || op == "Merge" || op == "Exit" || op == "Enter" ||
         op == "Switch" || op == "NextIteration";
}

ArgRange InputsPassedTo(const Value& output) {
  const Node& node = *output.node;
  if (node.Is(kForwards) || node.Is("_DeclaredGradient")) return {output.port, 1};
  if (!IsTransit(node)) return {};
  if (node.call.op->name.ends_with("Switch")) return {0, 1};
  return {0, output.port == 0 ? static_cast<int>(node.inputs.size()) : 0};
}

}  // namespace thaw::impl
