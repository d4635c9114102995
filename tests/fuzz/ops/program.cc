#include "tests/fuzz/ops/program.h"

#include "absl/strings/escaping.h"
#include "core/convert.h"

namespace thaw::impl::fuzz {
namespace {

std::string DescribeInput(const Input& input) {
  constexpr int64_t kMostShown = 16;
  const Tensor& value = input.value;
  if (!value.has_value()) return Cat("step", input.step, ":", input.port);
  if (kHandles.contains(value.dtype())) return ToString(value);
  std::vector<std::string> elements;
  for (int64_t i = 0; i < std::min(value.size(), kMostShown); ++i) {
    if (value.dtype() == DType::kString) {
      elements.push_back(Cat("'", absl::CHexEscape(value.data<std::string>()[i]), "'"));
    } else if (kIntegers.contains(value.dtype())) {
      elements.push_back(Cat(IntAt(value, i)));
    } else {
      elements.push_back(Cat(RealAt(Convert(value, DType::kDouble), i)));
    }
  }
  return Cat(value, "{", Join(elements, " "), value.size() > kMostShown ? " ...}" : "}");
}

}  // namespace

StatusOr<Program> ProgramOf(const GraphDef& graph, const Registry& registry) {
  Program program;
  std::map<std::string_view, Input> sources;
  for (const NodeDef& node : graph.nodes) {
    const OpSchema* op = registry.FindOp(node.op);
    THAW_REQUIRE(op != nullptr, "there is no op '", node.op, "'");
    THAW_ASSIGN_OR_RETURN(OpCall call, BindCall(*op, node.name, node.attrs));
    if (node.op == "Const") {
      sources[node.name] = {.value = call.attrs.GetTensor("value")};
      continue;
    }
    sources[node.name] = {.step = static_cast<int>(program.size())};
    Step& step = program.emplace_back(Step{std::move(call)});
    size_t next = 0;
    for (const ArgSchema& arg : op->inputs) {
      std::vector<Input>& inputs = step.arguments.emplace_back();
      while (std::ssize(inputs) < ArgCount(arg, step.call.attrs)) {
        THAW_REQUIRE(next < node.inputs.size(), "'", node.name, "' has too few inputs");
        const TensorName name = TensorName::Parse(node.inputs[next++]);
        THAW_REQUIRE(sources.contains(name.node), "'", node.name, "' stands before its input");
        inputs.emplace_back(sources[name.node]).port = name.port.value_or(0);
      }
    }
  }
  return program;
}

std::string Describe(const Program& program) {
  std::string text;
  for (size_t i = 0; i < program.size(); ++i) {
    const auto& [call, arguments] = program[i];
    std::vector<std::string> parts;
    for (size_t arg = 0; arg < arguments.size(); ++arg) {
      for (const Input& input : arguments[arg]) {
        parts.push_back(Cat(call.op->inputs[arg].name, "=", DescribeInput(input)));
      }
    }
    for (const auto& [name, value] : call.attrs) parts.push_back(Cat(name, ": ", value));
    text += Cat("step", i, " = ", call.op->name, "(", Join(parts, ", "), ")\n");
  }
  return text;
}

}  // namespace thaw::impl::fuzz
