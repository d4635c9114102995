#include "runtime/diagnosis/patch.h"

#include <algorithm>

#include "absl/strings/str_split.h"

namespace thaw::impl {

std::string PinOnDevice(const std::string& pin, std::string_view type) {
  std::string moved;
  const std::vector<std::string> parts = absl::StrSplit(pin, '/', absl::SkipEmpty());
  for (const std::string& part : parts) {
    if (part.starts_with("job:") || part.starts_with("replica:") || part.starts_with("task:")) {
      moved += Cat("/", part);
    }
  }
  return Cat(moved, "/device:", type, ":0");
}

Patch PinPatch(const JudgedNode& node, const std::string& pin) {
  Patch patch{.description = pin.empty() ? Cat("drops the pin '", node.pin, "'")
                                         : Cat("moves the pin to '", pin, "'"),
              .nodes = {*node.definition}};
  patch.nodes[0].device = pin;
  return patch;
}

PatchBuilder::PatchBuilder(const PatchSite& site, const OpCall& call) : site_(site), call_(call) {
  for (const std::string& input : site.node.definition->inputs) {
    (input.starts_with('^') ? controls_ : inputs_).push_back(input);
  }
  // A node that takes attributes from its function differs from call to call.
  can_run_ = std::ranges::none_of(site.node.definition->attrs, [](const Attrs::Entry& entry) {
    return entry.second.kind() == AttrKind::kPlaceholder;
  });
}

PatchBuilder::Tensors PatchBuilder::OutputNames(const std::string& node, const OpCall& call) const {
  Tensors names;
  for (const ArgSchema& arg : call.op->outputs) {
    for (int i = 0; i < ArgCount(arg, call.attrs); ++i) {
      names.push_back(site_.node.place.function.empty() ? Cat(node, ":", names.size())
                                                        : Cat(node, ":", arg.name, ":", i));
    }
  }
  return names;
}

PatchBuilder::Tensors PatchBuilder::AddNode(std::string name, std::string_view op, Attrs attrs,
                                            Tensors inputs) {
  const OpSchema* schema = site_.graph.graph().registry().FindOp(op);
  const StatusOr<OpCall> call =
      schema == nullptr ? NotFound("this build lacks ", op) : BindCall(*schema, name, attrs);
  if (!call.ok()) {
    can_run_ = false;
    nodes_.push_back({.name = name});
    return Tensors(std::max<size_t>(call_.output_types.size(), 1), name);
  }

  NodeDef node{std::move(name), schema->name, std::move(inputs), site_.node.definition->device,
               std::move(attrs)};
  node.inputs.insert(node.inputs.end(), controls_.begin(), controls_.end());
  if (!JudgeKernel(site_.target, node.op, call->attrs, DeviceTypeOf(site_.node.pin)).fits()) {
    const KernelVerdict anywhere = JudgeKernel(site_.target, node.op, call->attrs, "");
    can_run_ &= anywhere.fits();
    node.device = PinOnDevice(site_.node.pin, anywhere.device);
  }
  last_outputs_ = OutputNames(node.name, *call);
  nodes_.push_back(std::move(node));
  return last_outputs_;
}

std::string PatchBuilder::Add(std::string_view role, std::string_view op, Attrs attrs,
                              Tensors inputs) {
  const std::string name = site_.names.Take(Cat(site_.node.place.name, "/", role));
  return AddNode(name, op, std::move(attrs), std::move(inputs)).at(0);
}

PatchBuilder::Tensors PatchBuilder::AddMain(std::string_view op, Attrs attrs, Tensors inputs) {
  attrs.Erase("_output_shapes");
  const std::string name = site_.names.Take(Cat(site_.node.place.name, "/", op));
  return AddNode(name, op, std::move(attrs), std::move(inputs));
}

std::string PatchBuilder::AddInts(std::string_view role, const Tensor& value) {
  // A control edge straight from a Switch would be live in both of its branches.
  if (anchor_.empty()) {
    Add("anchor", "Identity", TypeAttr(call_.input_types.at(0)), {inputs_.at(0)});
    anchor_ = Cat("^", nodes_.back().name);
  }
  return Add(role, "Const", ConstAttrs(value), {anchor_});
}

std::optional<Patch> PatchBuilder::Finish(const Tensors& outputs, std::string description) {
  if (!can_run_) return std::nullopt;
  if (outputs != last_outputs_ && outputs.size() == 1) {
    Add("output", "Identity", TypeAttr(call_.output_types[0]), outputs);
  } else if (outputs != last_outputs_) {
    Add("outputs", "IdentityN", {{"T", Attr::ListOf(call_.output_types)}}, outputs);
  }
  if (!can_run_) return std::nullopt;

  const std::string& name = site_.node.place.name;
  const size_t old_length = std::exchange(nodes_.back().name, name).size();
  Patch patch{.description = std::move(description), .nodes = std::move(nodes_)};
  const Tensors before = OutputNames(name, call_);
  for (size_t i = 0; i < before.size(); ++i) {
    const std::string after = name + last_outputs_[i].substr(old_length);
    if (after != before[i]) patch.renamed[before[i]] = after;
  }
  return patch;
}

}  // namespace thaw::impl
