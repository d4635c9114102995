// The schemas, shapes and gradient of NativeLstm2. README.md has its definition.
#include <thaw/custom_op.h>

namespace {

using thaw::plugin::GradientContext;
using thaw::plugin::kUnknown;
using thaw::plugin::Shape;
using thaw::plugin::ShapeContext;
using thaw::plugin::Term;

constexpr int kForwardInputs = 7;

struct Shapes {
  Shape gates, weights, state, states;
};

// Checks the inputs that the two ops share.
Shapes CheckInputs(const ShapeContext& context) {
  const Shape x = context.Expect(0, {kUnknown, kUnknown, kUnknown});
  thaw::plugin::Require(x[2] == kUnknown || x[2] % 4 == 0,
                        "the last size of input 'x' must be a multiple of 4, but it has ", x);
  const Shape w = context.Expect(1, {x[2] == kUnknown ? kUnknown : x[2] / 4, x[2]});
  const Shape state = context.Expect(3, context.Expect(2, {x[1], w[0]}));
  const Shape mask = context.Expect(4, {x[0], state[0]});
  context.Expect(5, {});
  context.Expect(6, {});
  return {{mask[0], mask[1], w[1]}, w, state, {mask[0], mask[1], state[1]}};
}

void ForwardShapes(ShapeContext& context) {
  const Shapes shapes = CheckInputs(context);
  context.set_output(0, shapes.states);
  context.set_output(1, shapes.states);
  context.set_output(2, shapes.gates);
  context.set_output(3, shapes.state);
}

void BackwardShapes(ShapeContext& context) {
  const Shapes shapes = CheckInputs(context);
  int input = kForwardInputs;
  for (const Shape& shape :
       {shapes.states, shapes.states, shapes.gates, shapes.states, shapes.state}) {
    context.Expect(input++, shape);
  }
  context.set_output(0, shapes.gates);
  context.set_output(1, shapes.weights);
  context.set_output(2, shapes.state);
  context.set_output(3, shapes.state);
}

// The outputs c and h exist for the gradient op, and their own gradients are ignored.
void Gradient(GradientContext& g) {
  std::vector<Term> inputs(kForwardInputs);
  for (int i = 0; i < kForwardInputs; ++i) inputs[i] = g.input(i);
  inputs.insert(inputs.end(),
                {g.output(0), g.output(1), g.output(2), g.gradient(0), g.gradient(3)});
  const std::vector<Term> gradients = g.Ops("GradOfNativeLstm2", inputs);
  for (int i = 0; i < 4; ++i) g.Set(i, gradients[i]);
}

}  // namespace

THAW_PLUGIN(registry) {
  const std::string inputs =
      "x: float, w: float, y0: float, c0: float, i: float, start: int32, step: int32";
  const std::string example =
      "x = random(5, 2, 76); w = random(19, 76); y0 = random(2, 19); c0 = random(2, 19);"
      "i = [[1, 1], [1, 0], [1, 1], [0, 1], [1, 0]];";

  registry.Op("NativeLstm2(" + inputs + ") -> (y: float, c: float, h: float, d: float)")
      .Shape(ForwardShapes)
      .Gradient(Gradient)
      .Example(example + "start = 0; step = 1")
      .Example(example + "start = 1; step = -2");
  registry
      .Op("GradOfNativeLstm2(" + inputs +
          ", y: float, c: float, h: float, d_y: float, d_d: float)" +
          " -> (out_x: float, out_w: float, out_y0: float, out_c0: float)")
      .Shape(BackwardShapes);
}
