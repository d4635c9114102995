#include <algorithm>

#include "core/nearest_dtype.h"
#include "runtime/diagnosis/rewrites.h"

namespace thaw::impl {
namespace {

// Their results depend on the width of the dtype, whatever the values.
constexpr std::string_view kWidthMatters[] = {"Bitcast",
                                              "Cast",
                                              "Fingerprint",
                                              "LeftShift",
                                              "NextAfter",
                                              "RightShift",
                                              "SerializeTensor",
                                              "PopulationCount",
                                              "UnsortedSegmentMax",
                                              "UnsortedSegmentMin"};

// On whole numbers they give the same in floats as in integers, which division does not.
constexpr std::string_view kExactInFloats[] = {
    "Abs",     "Add",     "AddN",         "AddV2",  "ArgMax",    "ArgMin", "BiasAdd",
    "Cumsum",  "Greater", "GreaterEqual", "Less",   "LessEqual", "MatMul", "Max",
    "Maximum", "Min",     "Minimum",      "Mul",    "Neg",       "Prod",   "Relu",
    "Square",  "Sub",     "Sum",          "TopKV2", "Where"};

bool HasPlainArguments(const OpSchema& op) {
  const auto is_opaque = [](const ArgSchema& arg) {
    return arg.is_ref || arg.dtype == DType::kString || kHandles.contains(arg.dtype);
  };
  return std::ranges::none_of(op.inputs, is_opaque) && std::ranges::none_of(op.outputs, is_opaque);
}

bool SurvivesCast(const OpSchema& op, const std::string& attr_name, DType from, DType to) {
  const AttrSchema* attr = op.FindAttr(attr_name);
  if (attr == nullptr || attr->is_list || op.inputs.empty() || op.Is(kHandledByExecutor) ||
      !HasPlainArguments(op) || op.name.starts_with("Stateless") ||
      std::ranges::count(kWidthMatters, op.name) > 0) {
    return false;
  }
  const bool changes_kind =
      from == DType::kBool || kIntegers.contains(from) != kIntegers.contains(to);
  const bool only_moves_data =
      attr->allowed_types.contains(DType::kString) && attr->allowed_types.contains(DType::kBool);
  return !changes_kind || only_moves_data || std::ranges::count(kExactInFloats, op.name) > 0;
}

std::string WarningFor(DType from, DType to) {
  if (CastIsExact(from, to)) return "";
  return Cat(
      "the cast from ", from, " to ", to, " narrows, and could lose ",
      kIntegers.contains(from) ? Cat("values that ", to, " cannot hold") : "precision and range");
}

Attrs CastAttrs(DType from, DType to) { return {{"SrcT", Attr::Of(from)}, {"DstT", Attr::Of(to)}}; }

}  // namespace

std::optional<Patch> CastAround(const PatchSite& site, const std::vector<DTypeMiss>& misses) {
  const OpSchema* op = site.graph.graph().registry().FindOp(site.node.op());
  if (op == nullptr || misses.empty()) return std::nullopt;
  Attrs attrs = site.node.definition->attrs;
  std::vector<std::string> steps;
  std::vector<std::string> warnings;
  for (const auto& [attr, from, allowed, to] : misses) {
    if (!to || !SurvivesCast(*op, attr, from, *to)) return std::nullopt;
    attrs.Set(attr, Attr::Of(*to));
    steps.push_back(Cat(attr, " from ", from, " to ", *to));
    const std::string warning = WarningFor(from, *to);
    if (!warning.empty() && std::ranges::count(warnings, warning) == 0) warnings.push_back(warning);
  }
  const StatusOr<OpCall> after = BindCall(*op, "", attrs);
  if (!after.ok()) return std::nullopt;
  // Not through BindCall, as the op's schema may be what refuses the dtype.
  OpCall before = *after;
  for (const DTypeMiss& miss : misses) before.attrs.Set(miss.attr, Attr::Of(miss.found));
  before.input_types = ArgTypes(op->inputs, before.attrs).value();
  before.output_types = ArgTypes(op->outputs, before.attrs).value();

  PatchBuilder builder(site, before);
  if (builder.inputs().size() != before.input_types.size()) return std::nullopt;
  const auto cast = [&](std::string_view role, PatchBuilder::Tensors tensors,
                        const std::vector<DType>& from, const std::vector<DType>& to) {
    for (size_t i = 0; i < tensors.size(); ++i) {
      if (from[i] == to[i]) continue;
      tensors[i] = builder.Add(Cat(role, i), "Cast", CastAttrs(from[i], to[i]), {tensors[i]});
    }
    return tensors;
  };
  const auto inputs = cast("cast_input_", builder.inputs(), before.input_types, after->input_types);
  const auto outputs = cast("cast_output_", builder.AddMain(op->name, attrs, inputs),
                            after->output_types, before.output_types);
  std::optional<Patch> patch =
      builder.Finish(outputs, Cat("casts ", Join(steps, " and "), " around the node"));
  if (patch) patch->warning = Join(warnings, "; ");
  return patch;
}

}  // namespace thaw::impl
