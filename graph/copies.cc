#include "graph/copies.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "graph/guard.h"

namespace thaw::impl {
namespace {

// The reads of a reference variable share its memory, so they change with it.
bool SeesUpdates(Value value) {
  while (value.node->Is(kForwards)) value = value.node->inputs[value.port];
  return value.node->Is("_Deref");
}

bool WritesReference(const Node& node) {
  return node.Is(kWritesState) && !node.inputs.empty() && node.call.input_arg(0).is_ref;
}

// By id: the nodes that an edge, or an earlier iteration, orders after such a write.
std::vector<bool> NodesAfterWrites(const Graph& graph) {
  std::set<const Loop*> writing_loops;
  for (const Node* node : graph.nodes()) {
    if (!WritesReference(*node)) continue;
    for (const Loop* loop = node->loop; loop != nullptr; loop = loop->parent) {
      writing_loops.insert(loop);
    }
  }
  std::vector<bool> is_after(graph.id_limit());
  const auto leads = [&](const Node* node) { return is_after[node->id] || WritesReference(*node); };
  for (const Node* node : graph.nodes()) {
    is_after[node->id] = writing_loops.contains(node->loop) ||
                         std::ranges::any_of(node->controls, leads) ||
                         std::ranges::any_of(node->inputs, leads, &Value::node) ||
                         std::ranges::any_of(node->guard, leads, &Condition::selector);
  }
  return is_after;
}

class CopyInserter {
 public:
  CopyInserter(Graph& graph, std::vector<Placement>& placements,
               std::span<const DeviceName> devices)
      : graph_(graph),
        placements_(placements),
        memories_(placements, devices),
        is_after_write_(NodesAfterWrites(graph)),
        host_(static_cast<int>(std::ranges::find(devices, kCpu, &DeviceName::type) -
                               devices.begin())) {}

  // False where nothing had to be copied.
  bool Run() {
    const std::vector<Node*> nodes = graph_.nodes();
    // Its reader tells by the very slot of a `_Hold` whether it ran, so nothing may come between.
    for (const Node* node : nodes) {
      for (const Value& input : node->inputs) {
        if (input.node->Is("_Hold")) {
          placements_[input.node->id].device = placements_[node->id].device;
        }
      }
    }
    for (Node* node : nodes) {
      for (int i = 0; i < std::ssize(node->inputs); ++i) {
        const int wanted = memories_.OfInput(*node, i);
        const int found = memories_.OfOutput(node->inputs[i]);
        if (wanted != found && wanted != kAnyMemory && found != kAnyMemory) {
          node->inputs[i] = CopyFor(*node, node->inputs[i], wanted);
        }
      }
    }
    for (const auto& [key, copy] : shared_) {
      copy->guard = Conjoin(copy->inputs[0].node->guard, copy->guard);
    }
    return nodes.size() != graph_.nodes().size();
  }

 private:
  Value CopyFor(const Node& reader, const Value& value, int memory) {
    if (is_after_write_[reader.id] && !reader.Is("_Carry") && SeesUpdates(value)) {
      Node* own = AddCopy(reader, value, memory);
      own->controls = reader.controls;
      for (const Value& input : reader.inputs) own->controls.push_back(input.node);
      return own->output();
    }
    // A copy runs only under the conditions that all its readers share.
    Guard needed = reader.guard;
    std::erase_if(needed, [&](const Condition& condition) {
      return !IsWithin(value.node->loop, condition.selector->loop);
    });
    Node*& copy = shared_[{value.node->id, value.port, memory}];
    if (copy == nullptr) {
      copy = AddCopy(*value.node, value, memory);
      copy->guard = needed;
    }
    copy->guard = SharedConditions(copy->guard, needed);
    return copy->output();
  }

  Node* AddCopy(const Node& like, const Value& value, int memory) {
    Node* copy = graph_.AddLike(like, "_Copy", TypeAttr(value.dtype()), {value});
    placements_.resize(graph_.id_limit());
    placements_[copy->id].device = memory == kHostMemory ? host_ : memory;
    return copy;
  }

  Graph& graph_;
  std::vector<Placement>& placements_;
  const MemoryMap memories_;
  const std::vector<bool> is_after_write_;
  const int host_;
  std::map<std::tuple<int, int, int>, Node*> shared_;  // By node, port and memory.
};

}  // namespace

int MemoryMap::OfNode(const Node& node) const {
  const int device = placements_[node.id].device;
  return devices_[device].type == kCpu ? kHostMemory : device;
}

int MemoryMap::OfOutput(const Value& value) const {
  const Node& node = *value.node;
  if (node.Is("Const")) return kAnyMemory;
  const bool is_index = node.Is("Merge") && value.port == 1;
  if (!kPlain.contains(value.dtype()) || node.Is("_Feed") || is_index) return kHostMemory;
  const KernelDef* kernel = placements_[node.id].kernel;
  const bool is_on_host = kernel != nullptr && !kernel->host_memory.empty() &&
                          kernel->IsOnHost(node.call.output_arg(value.port));
  return is_on_host ? kHostMemory : OfNode(node);
}

int MemoryMap::OfInput(const Node& node, int index) const {
  if (!kPlain.contains(node.inputs[index].dtype()) || node.Is(kShapeOnly) || node.Is("_Fetch") ||
      node.Is("_Copy") || node.Is("_Deref") || node.Is("_Never")) {
    return kAnyMemory;
  }
  if (node.Is("_Branch")) return kHostMemory;
  if (node.Is(kHandledByExecutor)) return OfNode(node);
  const ArgSchema& arg = node.call.input_arg(index);
  if (arg.is_ref) return kAnyMemory;  // A handle, whatever its dtype says.
  const KernelDef* kernel = placements_[node.id].kernel;
  return kernel != nullptr && kernel->IsOnHost(arg) ? kHostMemory : OfNode(node);
}

Status InsertCopies(Graph& graph, std::vector<Placement>& placements,
                    std::span<const DeviceName> devices) {
  if (devices.size() == 1) return OkStatus();
  return CopyInserter(graph, placements, devices).Run() ? graph.Tidy() : OkStatus();
}

}  // namespace thaw::impl
