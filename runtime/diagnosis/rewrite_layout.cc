#include <algorithm>

#include "core/convert.h"
#include "runtime/diagnosis/rewrites.h"

namespace thaw::impl {
namespace {

// For each input: 'x' has the layout, 'v' is a vector with an entry for each axis, '-' is neither.
struct LayoutUse {
  std::string_view op;
  std::string_view inputs;
  bool has_layout_in_first_output = true;
};

constexpr LayoutUse kLayoutUses[] = {
    {"AvgPool", "x"},
    {"AvgPool3D", "x"},
    {"AvgPool3DGrad", "vx"},
    {"AvgPoolGrad", "vx"},
    {"Conv2D", "x"},
    {"Conv2DBackpropFilter", "x-x", false},
    {"Conv2DBackpropInput", "v-x"},
    {"Conv3D", "x"},
    {"Conv3DBackpropFilterV2", "x-x", false},
    {"Conv3DBackpropInputV2", "v-x"},
    {"DepthToSpace", "x"},
    {"DepthwiseConv2dNative", "x"},
    {"DepthwiseConv2dNativeBackpropFilter", "x-x", false},
    {"DepthwiseConv2dNativeBackpropInput", "v-x"},
    {"FusedBatchNorm", "x"},
    {"FusedBatchNormGrad", "xx"},
    {"FusedBatchNormGradV2", "xx"},
    {"FusedBatchNormGradV3", "xx"},
    {"FusedBatchNormV2", "x"},
    {"FusedBatchNormV3", "x"},
    {"MaxPool", "x"},
    {"MaxPool3D", "x"},
    {"MaxPool3DGrad", "xxx"},
    {"MaxPoolGrad", "xxx"},
    {"MaxPoolGradV2", "xxxvv"},
    {"MaxPoolV2", "xvv"},
    {"SpaceToDepth", "x"},
};

const LayoutUse* LayoutUseOf(const JudgedNode& node) {
  const auto* use = std::ranges::find(kLayoutUses, node.op(), &LayoutUse::op);
  return use == std::end(kLayoutUses) ? nullptr : use;
}

// Moves the entries of the channel axis to the end. `explicit_paddings` has two for each axis.
void PutChannelEntriesLast(Attrs& attrs, std::string_view name, int rank) {
  const Attr* attr = attrs.Find(name);
  if (attr == nullptr || attr->is_empty_list() || attr->size() % rank != 0) return;
  std::vector<int64_t> values = attr->list<int64_t>();
  const int64_t each = attr->size() / rank;
  std::rotate(values.begin() + each, values.begin() + 2 * each, values.end());
  attrs.Set(name, Attr::ListOf(std::move(values)));
}

}  // namespace

bool IsChannelsFirst(const JudgedNode& node) {
  if (!node.is_bound() || LayoutUseOf(node) == nullptr) return false;
  const std::string& format = node.attrs.String("data_format");
  return format == "NCHW" || format == "NCDHW";
}

std::optional<Patch> PutChannelsLast(const PatchSite& site) {
  if (!IsChannelsFirst(site.node)) return std::nullopt;
  const LayoutUse& use = *LayoutUseOf(site.node);
  const OpCall& call = site.node.node->call;
  const std::string& before = call.attrs.String("data_format");
  const int rank = static_cast<int>(before.size());
  const std::string after = rank == 4 ? "NHWC" : "NDHWC";
  Attrs attrs = site.node.definition->attrs;
  attrs.Set("data_format", Attr::String(after));
  for (const char* name : {"strides", "ksize", "dilations", "explicit_paddings"}) {
    PutChannelEntriesLast(attrs, name, rank);
  }

  PatchBuilder builder(site, call);
  const auto add_order = [&](const std::string& from, const std::string& to) {
    Shape order;
    for (const char axis : to) order.push_back(static_cast<int64_t>(from.find(axis)));
    return builder.AddInts(Cat("to_", to), FromDims(order, DType::kInt32));
  };
  const std::string order = add_order(before, after);
  PatchBuilder::Tensors inputs = builder.inputs();
  for (size_t i = 0; i < use.inputs.size(); ++i) {
    const std::string role = Cat("input_", i);
    if (use.inputs[i] == 'x') {
      inputs[i] = builder.Add(role, "Transpose", TypeAttr(call.input_types[i]), {inputs[i], order});
    } else if (use.inputs[i] == 'v') {
      inputs[i] = builder.Add(
          role, "Gather",
          {{"Tparams", Attr::Of(call.input_types[i])}, {"Tindices", Attr::Of(DType::kInt32)}},
          {inputs[i], order});
    }
  }
  PatchBuilder::Tensors outputs = builder.AddMain(use.op, std::move(attrs), std::move(inputs));
  if (use.has_layout_in_first_output) {
    outputs[0] = builder.Add("output", "Transpose", TypeAttr(call.output_types[0]),
                             {outputs[0], add_order(after, before)});
  }
  return builder.Finish(outputs, Cat("computes ", before, " as ", after, ", between transposes"));
}

}  // namespace thaw::impl
