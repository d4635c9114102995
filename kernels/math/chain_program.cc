#include "kernels/math/chain_program.h"

#include <algorithm>
#include <span>
#include <string_view>
#include <utility>

namespace thaw::impl {
namespace {

constexpr size_t kArgumentsOfStep = 4;
constexpr double kCurveCycles = 1;

struct ChainFunction {
  std::string_view op;
  TunedUnary unary = TunedUnary::kNone;
  TunedBinary binary = TunedBinary::kNone;
  bool broadcasts = true;
  bool is_curve = false;
};

constexpr ChainFunction kChainFunctions[] = {
    {"Abs", TunedUnary::kAbs},
    {"Ceil", TunedUnary::kCeil},
    {"Floor", TunedUnary::kFloor},
    {"Neg", TunedUnary::kNeg},
    {"Reciprocal", TunedUnary::kReciprocal},
    {"Relu", TunedUnary::kRelu},
    {"Relu6", TunedUnary::kRelu6},
    {"Round", TunedUnary::kRound},
    {"Rsqrt", TunedUnary::kRsqrt},
    {"Sqrt", TunedUnary::kSqrt},
    {"Square", TunedUnary::kSquare},
    {.op = "Elu", .unary = TunedUnary::kElu, .is_curve = true},
    {.op = "Erf", .unary = TunedUnary::kErf, .is_curve = true},
    {.op = "Exp", .unary = TunedUnary::kExp, .is_curve = true},
    {.op = "Log", .unary = TunedUnary::kLog, .is_curve = true},
    {.op = "Sigmoid", .unary = TunedUnary::kSigmoid, .is_curve = true},
    {.op = "Softplus", .unary = TunedUnary::kSoftplus, .is_curve = true},
    {.op = "Tanh", .unary = TunedUnary::kTanh, .is_curve = true},
    {.op = "Add", .binary = TunedBinary::kAdd},
    {.op = "AddV2", .binary = TunedBinary::kAdd},
    {.op = "Div", .binary = TunedBinary::kDiv},
    {.op = "Maximum", .binary = TunedBinary::kMaximum},
    {.op = "Minimum", .binary = TunedBinary::kMinimum},
    {.op = "Mul", .binary = TunedBinary::kMul},
    {.op = "Pow", .binary = TunedBinary::kPow, .is_curve = true},
    {.op = "RealDiv", .binary = TunedBinary::kDiv},
    {.op = "SquaredDifference", .binary = TunedBinary::kSquaredDifference},
    {.op = "Sub", .binary = TunedBinary::kSub},
    {.op = "AddN", .binary = TunedBinary::kAdd, .broadcasts = false},
    {.op = "ReluGrad", .binary = TunedBinary::kReluGrad, .broadcasts = false},
    {.op = "SigmoidGrad", .binary = TunedBinary::kSigmoidGrad, .broadcasts = false},
    {.op = "TanhGrad", .binary = TunedBinary::kTanhGrad, .broadcasts = false},
};

// The arguments are (x, axis, pieces, piece) for Split, (x, axis, keep_dims) for Sum, and
// otherwise the operands.
StatusOr<ChainStep> ParseChainStep(const ChainProgram& earlier, std::string_view op,
                                   std::span<const int64_t> arguments) {
  using enum ChainStep::Kind;
  const auto is_readable = [&](int64_t value) {
    return value >= 0 && value < earlier.num_values() && !earlier.Is(static_cast<int>(value), kSum);
  };
  THAW_REQUIRE(is_readable(arguments[0]), op, " cannot read value ", arguments[0]);
  ChainStep step;
  step.x = step.y = static_cast<int>(arguments[0]);
  const auto* function = std::ranges::find(kChainFunctions, op, &ChainFunction::op);
  if (function != std::end(kChainFunctions)) {
    step.unary = FindTunedLoop(function->unary);
    step.binary = FindTunedLoop(function->binary);
    step.broadcasts = function->broadcasts;
    if (function->is_curve) step.cycles = kCurveCycles;
    if (step.binary == nullptr) return step;
    THAW_REQUIRE(is_readable(arguments[1]), op, " cannot read value ", arguments[1]);
    step.y = static_cast<int>(arguments[1]);
    return step;
  }
  step.axis = arguments[1];
  if (op == "Sum") {
    THAW_REQUIRE(earlier.Is(step.x, kElementwise), "Sum must read an elementwise step");
    step.kind = kSum;
    step.keeps_axis = arguments[2] != 0;
    return step;
  }
  step.kind = kPiece;
  step.pieces = arguments[2];
  step.piece = arguments[3];
  THAW_REQUIRE(step.x < earlier.num_inputs && step.piece >= 0 && step.piece < step.pieces,
               "Split must take one of the pieces of an input");
  return step;
}

StatusOr<PartialShape> ChainStepShape(const ChainStep& step, const PartialShape& x,
                                      const PartialShape& y) {
  if (step.kind == ChainStep::Kind::kElementwise) {
    if (step.x == step.y) return x;
    if (step.broadcasts) return BroadcastPartialShapes(x, y);
    THAW_REQUIRE(x.IsCompatibleWith(y), "the inputs must have the same shape, but have ", x,
                 " and ", y);
    return MergeShapes(x, y);
  }
  if (!x.has_rank()) return x;
  THAW_ASSIGN_OR_RETURN(const int axis, NormalizeAxis(step.axis, x.rank()));
  Shape shape = x.dims();
  if (step.kind == ChainStep::Kind::kSum) {
    shape[axis] = 1;
    if (!step.keeps_axis) shape.Erase(axis);
  } else if (shape[axis] != kUnknown) {
    THAW_REQUIRE(shape[axis] % step.pieces == 0, "an axis of size ", shape[axis],
                 " cannot be split evenly into ", step.pieces);
    shape[axis] /= step.pieces;
  }
  return PartialShape(std::move(shape));
}

}  // namespace

std::string ChainProgram::Attributes() {
  std::string ops = "'Split', 'Sum'";
  for (const ChainFunction& function : kChainFunctions) ops += Cat(", '", function.op, "'");
  return Cat("N: int >= 1; M: int >= 1; ops: list({", ops,
             "}); arguments: list(int); names: list(string); results: list(int)");
}

StatusOr<ChainProgram> ChainProgram::Parse(const OpCall& call) {
  const std::vector<std::string>& ops = call.attrs.Strings("ops");
  const std::vector<std::string>& names = call.attrs.Strings("names");
  const std::span<const int64_t> arguments = call.attrs.Ints("arguments");
  THAW_REQUIRE(names.size() == ops.size() && arguments.size() == kArgumentsOfStep * ops.size(),
               "each step needs a name and ", kArgumentsOfStep, " arguments");
  THAW_REQUIRE(call.input_types.size() + ops.size() <= kMostValues, "there are over ", kMostValues,
               " inputs and steps");
  ChainProgram program;
  program.num_inputs = static_cast<int>(call.input_types.size());
  for (size_t i = 0; i < ops.size(); ++i) {
    THAW_ASSIGN_OR_RETURN(const ChainStep step,
                          ParseChainStep(program, ops[i], arguments.subspan(kArgumentsOfStep * i)));
    program.steps.push_back(step);
    program.labels.push_back(Cat("node '", names[i], "' (", ops[i], ")"));
  }
  for (const int64_t result : call.attrs.Ints("results")) {
    THAW_REQUIRE(result >= program.num_inputs && result < program.num_values() &&
                     !program.Is(static_cast<int>(result), ChainStep::Kind::kPiece) &&
                     std::ranges::count(program.results, result) == 0,
                 "value ", result, " cannot be a result");
    program.results.push_back(static_cast<int>(result));
  }
  THAW_REQUIRE(program.results.size() == call.output_types.size(), "each output needs a result");
  return program;
}

StatusOr<std::vector<PartialShape>> ChainProgram::InferShapes(
    std::vector<PartialShape> shapes) const {
  shapes.reserve(num_values());
  for (size_t i = 0; i < steps.size(); ++i) {
    StatusOr<PartialShape> shape = ChainStepShape(steps[i], shapes[steps[i].x], shapes[steps[i].y]);
    if (!shape.ok()) return WithContext(shape.status(), labels[i]);
    shapes.push_back(*std::move(shape));
  }
  return shapes;
}

}  // namespace thaw::impl
