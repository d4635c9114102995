#include "runtime/diagnosis/mend.h"

#include <algorithm>
#include <set>

namespace thaw::impl {
namespace {

// One change may call for another: a moved pin moves its group, and a transpose may need a cast.
constexpr int kMostRounds = 12;

using Patches = std::map<std::string, Patch>;  // By the name of the node that each replaces.

void ApplyPatches(const Patches& patches, std::vector<NodeDef>& nodes,
                  std::map<std::string, std::string>* results) {
  std::map<std::string, std::string> renamed;
  std::vector<NodeDef> patched;
  for (NodeDef& node : nodes) {
    const auto patch = patches.find(node.name);
    if (patch == patches.end()) {
      patched.push_back(std::move(node));
      continue;
    }
    patched.insert(patched.end(), patch->second.nodes.begin(), patch->second.nodes.end());
    renamed.insert(patch->second.renamed.begin(), patch->second.renamed.end());
  }
  nodes = std::move(patched);
  if (results == nullptr) return;
  const auto follow = [&](std::string& tensor) {
    // "node:output" is short for "node:output:0".
    const auto found = renamed.find(TensorName::Parse(tensor).port ? tensor : tensor + ":0");
    if (found != renamed.end()) tensor = found->second;
  };
  for (NodeDef& node : nodes) std::ranges::for_each(node.inputs, follow);
  for (auto& [name, tensor] : *results) follow(tensor);
}

void NoteChange(const Patch& patch, const NodePlace& place, std::vector<Change>& changes) {
  auto change = std::ranges::find(changes, patch.description, &Change::description);
  if (change == changes.end()) change = changes.insert(change, {patch.description, patch.warning});
  change->nodes.push_back(place);
}

bool ChangesNothing(const Patch& patch, const NodeDef& node) {
  const NodeDef& only = patch.nodes[0];
  return patch.nodes.size() == 1 && only.op == node.op && only.device == node.device &&
         std::ranges::distance(only.attrs) == std::ranges::distance(node.attrs);
}

// By function; the main graph's name is empty.
std::map<std::string, Patches> MakePatches(const Examination& examination,
                                           std::vector<Change>& changes) {
  const GraphDef& source = examination.graph().source();
  std::map<std::string, NodeNames> names;
  std::map<std::string, Patches> patches;
  for (const auto& [node, rewrite] : examination.repairs()) {
    const std::string& function = node->place.function;
    // An examined node may have lost an input that leads nowhere.
    if (patches[function].contains(node->place.name) || !node->definition->defect.ok()) continue;
    const auto& siblings = function.empty() ? source.nodes : source.functions.at(function).nodes;
    std::optional<Patch> patch = rewrite({*node, examination.graph(), examination.target(),
                                          names.try_emplace(function, siblings).first->second});
    if (!patch || ChangesNothing(*patch, *node->definition)) continue;
    NoteChange(*patch, node->place, changes);
    patches[function][node->place.name] = *std::move(patch);
  }
  std::erase_if(patches, [](const auto& entry) { return entry.second.empty(); });
  return patches;
}

}  // namespace

Mended Mend(Model model, const Registry& registry, const Target& target, const Request& request) {
  Mended mended;
  for (int round = 0;; ++round) {
    const Examination examination(model, registry, target, request);
    mended.findings = examination.findings().Sorted();
    if (round == kMostRounds) break;
    const std::map<std::string, Patches> patches = MakePatches(examination, mended.changes);
    if (patches.empty()) break;
    for (const auto& [name, each] : patches) {
      FunctionDef* function = name.empty() ? nullptr : &model.graph.functions.at(name);
      ApplyPatches(each, function ? function->nodes : model.graph.nodes,
                   function ? &function->results : nullptr);
    }
  }
  mended.graph = std::move(model.graph);
  return mended;
}

}  // namespace thaw::impl
