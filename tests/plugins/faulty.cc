// Ops with one planted fault each, and kernels for thaw's own ops. All are meant to be y = 2 x.
#include <thaw/custom_op_gpu.h>

namespace {

using namespace thaw::plugin;
using Body = std::function<void(KernelContext&)>;

struct Multiply {
  void operator()(int64_t i) const { y[i] = factor * x[i]; }

  const float* x;
  float factor;
  float* y;
};

Multiply Begin(KernelContext& context, float factor = 2) {
  return {context.input(0).data<float>(), factor,
          context.Allocate<float>(0, context.input(0).shape())};
}

Body OnCpu(float factor, int64_t left_out = 0) {
  return [=](KernelContext& context) {
    const Multiply each = Begin(context, factor);
    for (int64_t i = 0; i < context.input(0).size() - left_out; ++i) each(i);
  };
}

Body OnGpu(float factor, int64_t left_out = 0) {
  return [=](KernelContext& context) {
    ForEach(context, context.input(0).size() - left_out, Begin(context, factor));
  };
}

void AddToGarbage(KernelContext& context) {
  const Multiply each = Begin(context);
  const float* garbage = context.Scratch<float>(1);
  for (int64_t i = 0; i < context.input(0).size(); ++i) each.y[i] = 2 * each.x[i] + *garbage / 2;
}

void WriteToInput(KernelContext& context) {
  OnCpu(2)(context);
  *const_cast<float*>(context.input(0).data<float>()) = 7;
}

struct FailsToPrepare {
  explicit FailsToPrepare(PrepareContext& /*context*/) {
    throw Error("no licence", THAW_NOT_FOUND);
  }
  void Run(KernelContext& /*context*/) const {}
};

void DoubleBools(KernelContext& context) {
  const Tensor x = context.input(0);
  context.Copy(context.Allocate<bool>(0, x.shape()), x.data<bool>(), x.size());
}

}  // namespace

THAW_PLUGIN(registry) {
  const auto add = [&](const std::string& op, const Body& body) -> OpDef& {
    if (body) registry.Kernel(op, body);
    return registry.Op(op + "(x: float32) -> (y: float32)").Shape([](ShapeContext& context) {
      context.set_output(0, context.input(0));
    });
  };
  add("SetsNothing", [](KernelContext& /*context*/) {});
  add("WrongShape", [](KernelContext& context) { context.Allocate<float>(0, {9}); });
  add("WrongType", [](KernelContext& context) { context.Allocate<double>(0, {}); });
  add("WrongIndex", [](KernelContext& context) { context.input(1); });
  add("WrongAttr", [](KernelContext& context) { context.attr<int>("axis"); });
  add("Throws", [](KernelContext& /*context*/) { throw std::logic_error("oh dear"); });
  add("ThrowsAnInt", [](KernelContext& /*context*/) { throw 1; });
  add("ShapeThrows", OnCpu(2)).Shape([](ShapeContext&) { throw std::logic_error("no shape"); });
  add("FailsToPrepare", nullptr);
  registry.Kernel<FailsToPrepare>("FailsToPrepare");
  add("LacksKernel", nullptr);

  add("SkipsLast", OnCpu(2, 1));
  add("AddsGarbage", AddToGarbage);
  add("WritesInput", WriteToInput);
  add("WrongGradient", OnCpu(2)).Gradient([](GradientContext& g) {
    g.Set(0, g.gradient() * 2.02);
  });
  add("ZeroGradient", OnCpu(2)).Gradient([](GradientContext& g) { g.Set(0, g.gradient() * 0); });
  add("GradientOfNothing", OnCpu(2)).Gradient([](GradientContext& g) { g.Op("Nope", {}); });
  add("GpuDiffers", OnCpu(2));
  registry.Kernel("GpuDiffers", OnGpu(2.01F)).Device(kGpu);
  add("GpuSkipsLast", OnCpu(2));
  registry.Kernel("GpuSkipsLast", OnGpu(2, 1)).Device(kGpu);
  add("GpuLacksOnHost", OnCpu(2)).Example("x = 1");
  registry
      .Kernel("GpuLacksOnHost", [](KernelContext& context) { context.input(0).scalar<float>(); })
      .Device(kGpu);

  registry.Kernel("Relu", OnCpu(2)).Only("T: float").Priority(1);
  registry.Kernel("Square", DoubleBools).Only("T: bool");
}
