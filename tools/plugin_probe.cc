#include "tools/plugin_probe.h"

#include "api/internal/open.h"

namespace thaw::impl {
namespace {

NodeDef ProbeConstant(std::string name, const Tensor& value) {
  return {.name = std::move(name),
          .op = "Const",
          .attrs = {{"dtype", Attr::Of(value.dtype())}, {"value", Attr::Of(value)}}};
}

std::string ArgLabel(const ArgSchema& arg, const ArgRange& range, int index) {
  return Cat("'", arg.name, range.count > 1 ? Cat(":", index - range.first) : "", "'");
}

}  // namespace

StatusOr<OpProbe> OpProbe::Open(const OpTrial& trial, const ProbeOptions& options) {
  OpProbe probe;
  const OpCall& call = probe.call_ = trial.call;
  probe.call_.name = "tested";
  Model model;
  std::vector<NodeDef>& nodes = model.graph.nodes;
  NodeDef tested{.name = call.name, .op = call.op->name};
  for (const AttrSchema& attr : call.op->attrs)
    tested.attrs.Set(attr.name, call.attrs.Get(attr.name));
  if (options.gpus != "none") tested.device = "/device:GPU:0";
  for (const Tensor& input : trial.inputs) {
    const std::string& name = tested.inputs.emplace_back(Cat("input_", tested.inputs.size()));
    if (options.has_constant_inputs) {
      nodes.push_back(ProbeConstant(name, input));
    } else {
      nodes.push_back(
          {.name = name, .op = "Placeholder", .attrs = {{"dtype", Attr::Of(input.dtype())}}});
      probe.request_.feeds.push_back(name);
    }
  }
  nodes.push_back(tested);
  probe.request_.targets = {call.name};
  for (size_t i = 0; i < call.output_types.size(); ++i) {
    const std::string& output = probe.request_.fetches.emplace_back(Cat(call.name, ":", i));
    if (options.output_gradients.empty() || !options.output_gradients[i].has_value()) continue;
    nodes.push_back(ProbeConstant(Cat("weights_", i), options.output_gradients[i]));
    nodes.push_back({.name = Cat("weighted_", i),
                     .op = "Mul",
                     .inputs = {output, Cat("weights_", i)},
                     .attrs = {{"T", Attr::Of(call.output_types[i])}}});
  }

  const auto shared =
      std::make_shared<SharedModel>(std::make_shared<const Model>(std::move(model)));
  for (int output = 0; output < std::ssize(options.output_gradients); ++output) {
    if (!options.output_gradients[output].has_value()) continue;
    for (int input = 0; input < std::ssize(tested.inputs); ++input) {
      if (!kFloats.contains(call.input_types[input])) continue;
      THAW_ASSIGN_OR_RETURN(const auto names, AddDenseGradients(*shared, {Cat("weighted_", output)},
                                                                {tested.inputs[input]}));
      if (names[0].empty()) continue;
      probe.request_.fetches.push_back(names[0]);
      probe.gradients_.push_back({output, input});
    }
  }

  const SessionOptions session{.gpus = options.gpus, .optimize = false};
  if (options.is_without_plugins) {
    THAW_ASSIGN_OR_RETURN(auto builtin, BuiltinRegistry());
    probe.session_ = std::make_unique<Session>(shared, std::move(builtin), session);
  } else {
    THAW_ASSIGN_OR_RETURN(probe.session_, OpenSession(shared, session));
  }
  return probe;
}

StatusOr<std::vector<Tensor>> OpProbe::Run(const std::vector<Tensor>& inputs) const {
  return session_->Run(request_, std::span(inputs).first(request_.feeds.size()));
}

std::string OpProbe::NameOfResult(size_t index) const {
  if (index < call_.output_types.size()) return "output " + OutputLabel(call_, index);
  const Gradient& gradient = gradients_[index - call_.output_types.size()];
  return Cat("the gradient from ", OutputLabel(call_, gradient.output), " to ",
             InputLabel(call_, gradient.input));
}

std::map<std::string, std::string> OpProbe::DevicesByOp() const {
  std::map<std::string, std::string> devices;
  for (const auto& [name, placed] : session_->Placement()) {
    // The nodes of a gradient are named after their ops.
    devices[name == call_.name ? call_.op->name : name.substr(name.rfind('/') + 1)] = placed.device;
  }
  return devices;
}

std::string InputLabel(const OpCall& call, int index) {
  return ArgLabel(call.input_arg(index), call.input_range(call.input_arg(index).name), index);
}

std::string OutputLabel(const OpCall& call, int index) {
  return ArgLabel(call.output_arg(index), call.output_range(call.output_arg(index).name), index);
}

}  // namespace thaw::impl
