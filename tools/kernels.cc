// thaw kernels
#include <nlohmann/json.hpp>

#include "api/internal/open.h"
#include "tools/plugin_flag.h"
#include "tools/subcommand.h"
#include "tools/terminal.h"

namespace thaw::impl {
namespace {

nlohmann::ordered_json KernelJson(const KernelDef& kernel) {
  nlohmann::ordered_json json;
  json["op"] = kernel.op;
  json["device"] = kernel.device;
  json["constraints"] = nlohmann::ordered_json::object();
  for (const TypeConstraint& constraint : kernel.constraints) {
    std::vector<std::string> names;
    for (DType dtype : constraint.allowed.members()) names.push_back(EnumName(dtype));
    json["constraints"][constraint.attr] = names;
  }
  json["host_memory"] = kernel.host_memory;
  return json;
}

// "floats, int32": shorter than a list of dtypes.
std::string DTypeSetText(DTypeSet set) {
  constexpr std::pair<DTypeSet, std::string_view> kGroups[] = {
      {kAnyType, "any"},       {kNumbers, "numbers"},     {kFloats, "floats"},
      {kIntegers, "integers"}, {kComplexes, "complexes"}, {kQuantized, "quantized"}};
  std::vector<std::string_view> names;
  for (const auto& [group, name] : kGroups) {
    if ((set & group) != group) continue;
    names.push_back(name);
    set = set - group;
  }
  for (DType dtype : set.members()) names.push_back(ToString(dtype));
  return Join(names, ", ");
}

std::vector<std::string> KernelRow(const KernelDef& kernel) {
  std::vector<std::string> parts;
  parts.reserve(kernel.constraints.size());
  for (const TypeConstraint& constraint : kernel.constraints) {
    parts.push_back(Cat(constraint.attr, ": ", DTypeSetText(constraint.allowed)));
  }
  std::vector<std::string> row = {kernel.op, kernel.device, Join(parts, "; ")};
  if (!kernel.source.empty()) row.push_back(Cat("from ", kernel.source));
  return row;
}

std::string ArgsText(const std::vector<ArgSchema>& args) {
  std::vector<std::string> parts;
  parts.reserve(args.size());
  for (const ArgSchema& arg : args) {
    parts.push_back(Cat(arg.name, ": ", arg.is_ref ? "ref " : "",
                        arg.count_attr.empty() ? "" : arg.count_attr + " * ",
                        arg.type_attr.empty() ? Cat(arg.dtype) : arg.type_attr));
  }
  return Cat("(", Join(parts, ", "), ")");
}

void PrintSchema(const OpSchema& op) {
  PrintLine(Cat(op.name, ArgsText(op.inputs), " -> ", ArgsText(op.outputs)));
  std::vector<std::vector<std::string>> rows;
  for (const AttrSchema& attr : op.attrs) {
    std::string kind = attr.is_list ? Cat("list(", attr.kind, ")") : Cat(attr.kind);
    if (!attr.allowed_strings.empty()) kind += ": " + Join(attr.allowed_strings, ", ");
    if (attr.minimum) kind += Cat(" >= ", *attr.minimum);
    rows.push_back({attr.name, kind, attr.default_value ? Cat("= ", *attr.default_value) : ""});
  }
  PrintTable(rows);
  PrintLine();
}

class KernelsCommand : public Subcommand {
 public:
  std::string name() const override { return "kernels"; }
  std::string help() const override { return "List the ops that thaw runs, with their dtypes"; }

  std::vector<Flag> Flags() override {
    std::vector<Flag> flags = {{"OP", &op_, "", "Only this op, with its arguments and attributes"},
                               {"--json", &json_, "", "Print a kernel table"}};
    plugins_.AddTo(flags);
    return flags;
  }

  Status Run() override {
    THAW_RETURN_IF_ERROR(plugins_.Load());
    THAW_ASSIGN_OR_RETURN(const auto registry, CurrentRegistry());
    std::vector<std::string_view> ops = registry->OpNames();
    if (!op_.empty()) {
      if (registry->FindOp(op_) == nullptr) {
        return NotFound("thaw has no op '", op_, "'.", DidYouMean(op_, ops));
      }
      ops = {op_};
    }
    json_ ? PrintKernelTable(*registry, ops) : PrintKernels(*registry, ops);
    return OkStatus();
  }

 private:
  void PrintKernelTable(const Registry& registry, const std::vector<std::string_view>& ops) const {
    nlohmann::ordered_json table;
    table["name"] = "thaw";
    if (!op_.empty()) table["partial"] = true;
    table["kernels"] = nlohmann::ordered_json::array();
    for (std::string_view op : ops) {
      for (const KernelDef* kernel : registry.KernelsOf(op)) {
        table["kernels"].push_back(KernelJson(*kernel));
      }
    }
    PrintJson(table);
  }

  void PrintKernels(const Registry& registry, const std::vector<std::string_view>& ops) const {
    if (!op_.empty()) PrintSchema(*registry.FindOp(op_));
    std::vector<std::vector<std::string>> rows;
    for (std::string_view op : ops) {
      if (op_.empty() && op.starts_with('_')) continue;  // Passes make these; no export needs one.
      for (const KernelDef* kernel : registry.KernelsOf(op)) {
        rows.push_back(KernelRow(*kernel));
      }
    }
    PrintLine(rows.empty() ? "No kernels" : "Kernels");
    PrintTable(rows);
  }

  std::string op_;
  bool json_ = false;
  PluginFlag plugins_;
};

}  // namespace

std::unique_ptr<Subcommand> MakeKernelsCommand() { return std::make_unique<KernelsCommand>(); }

}  // namespace thaw::impl
