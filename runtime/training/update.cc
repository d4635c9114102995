#include "runtime/training/update.h"

#include <map>

#include "graph/graph.h"

namespace thaw::impl {
namespace {

// TensorFlow's defaults.
constexpr double kMomentum = 0.9;
constexpr double kBeta1 = 0.9;
constexpr double kBeta2 = 0.999;
constexpr double kEpsilon = 1e-8;

constexpr UpdateRule kUpdateRules[] = {
    {"adam", "Adam", 0.001, {"m", "v"}},
    {"nadam", "Adam", 0.001, {"m", "v"}, /*nesterov=*/true},
    {"momentum", "Momentum", 0.01, {"momentum"}},
    {"sgd", "GradientDescent", 0.01, {}},
};

// The scalar inputs of an op, on either side of its gradient.
struct RuleInputs {
  std::vector<std::string> before;
  std::vector<std::string> after;
};

RuleInputs AddRuleInputs(NodeWriter& writer, const UpdateRule& rule, double learning_rate,
                         const std::string& step, DType dtype) {
  const auto scalar = [&](double value) { return writer.Scalar(value, dtype); };
  if (rule.op == "GradientDescent") return {{scalar(learning_rate)}};
  if (rule.op == "Momentum") return {{scalar(learning_rate)}, {scalar(kMomentum)}};
  const std::string exponent = writer.Cast(step, DType::kInt64, dtype);
  const std::string beta1 = scalar(kBeta1);
  const std::string beta2 = scalar(kBeta2);
  return {{writer.Add("Pow", {beta1, exponent}, dtype), writer.Add("Pow", {beta2, exponent}, dtype),
           scalar(learning_rate), beta1, beta2, scalar(kEpsilon)}};
}

std::string ApplyOp(const UpdateRule& rule, bool is_resource, bool is_sparse) {
  const bool is_internal = is_sparse && rule.op != "Momentum";
  return Cat(is_internal ? "_" : "", is_resource ? "Resource" : "", is_sparse ? "Sparse" : "",
             "Apply", rule.op);
}

std::string AddSlot(NodeWriter& writer, const Weight& weight, std::string_view name) {
  return writer.AddNamed(Cat(name, "/", weight.node),
                         weight.is_resource ? "VarHandleOp" : "VariableV2", {},
                         {{"dtype", Attr::Of(weight.dtype)}, {"shape", Attr::Of(PartialShape())}});
}

}  // namespace

void SumRepeatedRows(NodeWriter& writer, std::vector<WeightGradient>& gradients) {
  const Attr index = Attr::Of(DType::kInt64);
  for (auto& [weight, gradient] : gradients) {
    if (gradient.indices.empty()) continue;
    gradient.indices = writer.Add("Unique", {gradient.indices}, DType::kInt64);
    const std::string count = writer.Add("Size", {gradient.indices}, {{"T", index}});
    gradient.values =
        writer.Add("UnsortedSegmentSum", {gradient.values, gradient.indices + ":1", count},
                   {{"T", Attr::Of(weight.dtype)}, {"Tindices", Attr::Of(DType::kInt32)}});
  }
}

void ClipByGlobalNorm(NodeWriter& writer, double limit, std::vector<WeightGradient>& gradients) {
  constexpr DType kWide = DType::kDouble;
  std::vector<std::string> halved_squares;
  for (const auto& [weight, gradient] : gradients) {
    const DType dtype = kHalves.contains(weight.dtype) ? DType::kFloat : weight.dtype;
    const std::string values = writer.Cast(gradient.values, weight.dtype, dtype);
    halved_squares.push_back(writer.Cast(writer.Add("L2Loss", {values}, dtype), dtype, kWide));
  }
  const std::string half = writer.Add(
      "AddN", halved_squares, {{"T", Attr::Of(kWide)}, {"N", Attr::Int(std::ssize(gradients))}});
  const std::string norm = writer.Add("Sqrt", {writer.Add("AddV2", {half, half}, kWide)}, kWide);
  const std::string most = writer.Scalar(limit, kWide);
  const std::string scale =
      writer.Add("RealDiv", {most, writer.Add("Maximum", {norm, most}, kWide)}, kWide);
  for (auto& [weight, gradient] : gradients) {
    gradient.values =
        writer.Add("Mul", {gradient.values, writer.Cast(scale, kWide, weight.dtype)}, weight.dtype);
  }
}

StatusOr<const UpdateRule*> FindUpdateRule(std::string_view name) {
  std::vector<std::string_view> names;
  for (const UpdateRule& rule : kUpdateRules) {
    if (name.empty() || rule.name == name) return &rule;
    names.push_back(rule.name);
  }
  return InvalidArgument("there is no optimiser '", name, "'; choose from ", Join(names, ", "));
}

StatusOr<UpdateNodes> AddUpdate(NodeWriter& writer, const UpdateRule& rule, double learning_rate,
                                const std::vector<WeightGradient>& gradients,
                                const std::string& step, const std::string& gate) {
  UpdateNodes update;
  std::map<DType, RuleInputs> scalars;
  for (const auto& [weight, gradient] : gradients) {
    THAW_REQUIRE(rule.op != "Adam" || !kHalves.contains(weight.dtype), "the weight '", weight.node,
                 "' is ", weight.dtype, ", which is too coarse for the averages of ", rule.name,
                 "; use sgd or momentum");
    if (!scalars.contains(weight.dtype)) {
      scalars[weight.dtype] = AddRuleInputs(writer, rule, learning_rate, step, weight.dtype);
    }
    std::vector<std::string> inputs = {weight.node};
    for (std::string_view slot : rule.slots) {
      if (slot.empty()) continue;
      inputs.push_back(AddSlot(writer, weight, slot));
      update.slots.push_back({inputs.back(), weight.node});
    }
    Attrs attrs = TypeAttr(weight.dtype);
    if (rule.nesterov) attrs.Set("use_nesterov", Attr::Of(true));
    const auto& [before, after] = scalars[weight.dtype];
    inputs.insert(inputs.end(), before.begin(), before.end());
    inputs.push_back(gradient.values);
    const bool is_sparse = !gradient.indices.empty();
    if (is_sparse) {
      inputs.push_back(gradient.indices);
      attrs.Set("Tindices", Attr::Of(DType::kInt64));
    }
    inputs.insert(inputs.end(), after.begin(), after.end());
    inputs.push_back("^" + gate);
    update.targets.push_back(writer.AddNamed(Cat("update/", weight.node),
                                             ApplyOp(rule, weight.is_resource, is_sparse),
                                             std::move(inputs), std::move(attrs)));
  }
  return update;
}

}  // namespace thaw::impl
