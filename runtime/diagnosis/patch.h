// Builds the nodes that replace one node of a file.
#ifndef THAW_RUNTIME_DIAGNOSIS_PATCH_H_
#define THAW_RUNTIME_DIAGNOSIS_PATCH_H_

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/diagnosis/judged_graph.h"
#include "runtime/diagnosis/target.h"
#include "runtime/export/node_names.h"

namespace thaw::impl {

struct Patch {
  std::string description;  // "casts T from int64 to int32 around the node"
  std::string warning;
  std::vector<NodeDef> nodes;  // The last has the name of the node that they replace.
  // In a function a tensor's name holds that of its op's output, so readers must follow.
  std::map<std::string, std::string> renamed;
};

// What a rewrite works with.
struct PatchSite {
  const JudgedNode& node;
  const JudgedGraph& graph;
  const Target& target;
  NodeNames& names;  // Of the node's function, or of the main graph.
};

// `pin` with another type of device, in the same process.
std::string PinOnDevice(const std::string& pin, std::string_view type);
// Changes only where the node runs.
Patch PinPatch(const JudgedNode& node, const std::string& pin);

// Spells tensors as the main graph or a function does, and keeps every new node in the old one's
// loop and branch, after its control inputs, and on a device where the target has a kernel for it.
class PatchBuilder {
 public:
  using Tensors = std::vector<std::string>;

  // `call` is that of the node.
  PatchBuilder(const PatchSite& site, const OpCall& call);

  const Tensors& inputs() const { return inputs_; }

  // Returns the first output.
  std::string Add(std::string_view role, std::string_view op, Attrs attrs, Tensors inputs);
  // For the node that does the old one's work, which keeps its colocation. Returns every output.
  Tensors AddMain(std::string_view op, Attrs attrs, Tensors inputs);
  std::string AddInts(std::string_view role, const Tensor& value);

  // `outputs` stand for those of the old node. Nothing where the target cannot run the new ones.
  std::optional<Patch> Finish(const Tensors& outputs, std::string description);

 private:
  Tensors AddNode(std::string name, std::string_view op, Attrs attrs, Tensors inputs);
  Tensors OutputNames(const std::string& node, const OpCall& call) const;

  const PatchSite& site_;
  const OpCall& call_;
  Tensors inputs_;
  Tensors controls_;
  std::string anchor_;  // What constants wait for.
  std::vector<NodeDef> nodes_;
  Tensors last_outputs_;
  bool can_run_ = true;
};

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_DIAGNOSIS_PATCH_H_
