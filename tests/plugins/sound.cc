// Ops that use each service of the host, and use it rightly.
#include <thaw/custom_op_gpu.h>

#include <atomic>

namespace {

using namespace thaw::plugin;

// Shows every kind of attribute, and each input, as text.
void Describe(KernelContext& context) {
  std::ostringstream text;
  text << context.attr<int>("n") << ' ' << context.attr<float>("f") << ' '
       << context.attr<bool>("b") << ' ' << context.attr<std::string>("s") << ' '
       << DTypeName(context.attr<int>("t")) << ' ' << context.attr<Shape>("shape") << ' '
       << Shape(context.attr<std::vector<int64_t>>("ints")) << ' '
       << context.attr<std::vector<std::string>>("words").size();
  context.AllocateRaw(0, {1 + context.num_inputs()});
  context.SetString(0, 0, text.str());
  for (int i = 0; i < context.num_inputs(); ++i) {
    context.SetString(0, 1 + i, std::string(context.input(i).string(0)) + "!");
  }
}

void ProjectShapes(ShapeContext& context) {
  const Shape x = context.Expect(0, {kUnknown, kUnknown});
  const Shape w = context.Expect(1, {x[1], kUnknown});
  context.Expect(2, {w[1]});
  context.set_output(0, {x[0], w[1]});
}

// y = x w + bias, on either device.
template <typename T>
void Project(KernelContext& context, const void* packed = nullptr) {
  const int64_t m = context.input(0).dim(0);
  const int64_t k = context.input(1).dim(0);
  const int64_t n = context.input(1).dim(1);
  T* y = context.Allocate<T>(0, {m, n});
  for (int64_t row = 0; row < m; ++row) context.Copy(y + row * n, context.input(2).data<T>(), n);
  context.Gemm<T>(m, k, n, {context.input(0).data<T>(), k},
                  {context.input(1).data<T>(), n, false, packed}, y, n, /*accumulate=*/true);
}

class PackedProject {
 public:
  explicit PackedProject(PrepareContext& context) {
    if (const auto w = context.constant(1)) {
      packed_ = context.Pack<float>(w->dim(0), w->dim(1), {w->data<float>(), w->dim(1)}).packed;
    }
  }
  void Run(KernelContext& context) const { Project<float>(context, packed_); }

 private:
  const void* packed_ = nullptr;
};

void ProjectGradient(GradientContext& g) {
  g.Set(0, g.Op("MatMul", {g.gradient(), g.input(1)}, {{"transpose_b", true}}));
  g.Set(1, g.Op("MatMul", {g.input(0), g.gradient()}, {{"transpose_a", true}}));
  g.Set(2, g.SumLike(g.gradient(), g.input(2)));
}

struct AddOffset {
  void operator()(int64_t i) const { y[i] = x[i] + offset; }

  const float* x;
  float offset;
  float* y;
};

void ShiftOnGpu(KernelContext& context) {
  const Tensor x = context.input(0);
  ForEach(context, x.size(),
          AddOffset{x.data<float>(), context.input(1).scalar<float>(),
                    context.Allocate<float>(0, x.shape())});
}

void ShiftOnCpu(KernelContext& context) {
  const Tensor x = context.input(0);
  const AddOffset add{x.data<float>(), context.input(1).scalar<float>(),
                      context.Allocate<float>(0, x.shape())};
  context.ParallelFor(x.size(), /*cost=*/1e5, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      Require(add.x[i] != 13, "element ", i, " is unlucky");
      add(i);
    }
  });
}

void ShiftShapes(ShapeContext& context) {
  context.Expect(1, {});
  context.set_output(0, context.input(0));
}

void Tick(KernelContext& context) {
  static std::atomic<int64_t> ticks;
  *context.Allocate<int64_t>(0, {}) = ++ticks;
}

}  // namespace

THAW_PLUGIN(registry) {
  registry.Op("Tests>Describe(texts: N * string) -> (lines: string)")
      .Attrs(
          "N: int; n: int; f: float = 0.25; b: bool = true; s: {'up', 'down'}; t: {int8} = int8;"
          "shape: shape = [2, -1]; ints: list(int) = [4, 5]; words: list(string) = []");
  registry.Kernel("Tests>Describe", Describe);

  registry.Op("Project(x: T, w: T, bias: T) -> (y: T)")
      .Attrs("T: wide_floats")
      .Shape(ProjectShapes)
      .Gradient(ProjectGradient);
  const auto in_float = [](KernelContext& context) { Project<float>(context); };
  const auto in_double = [](KernelContext& context) { Project<double>(context); };
  registry.Kernel<PackedProject>("Project").Only("T: float32");
  registry.Kernel("Project", in_double).Only("T: float64");
  registry.Kernel("Project", in_float).Only("T: float32").Device(kGpu);

  for (const std::string op : {"Shift", "ReplayedShift", "CudaShift"}) {
    registry.Op(op + "(x: float32, offset: float32) -> (y: float32)").Shape(ShiftShapes);
    registry.Kernel(op, ShiftOnCpu);
  }
  registry.Kernel("Shift", ShiftOnGpu).Device(kGpu).OnHost("offset");
  registry.Kernel("ReplayedShift", ShiftOnGpu).Device(kGpu).OnHost("offset").Replayable();
  registry.Kernel("CudaShift", ShiftOnGpu).Device(THAW_DEVICE_CUDA).OnHost("offset");

  registry.Op("Tick() -> (count: int64)").Stateful();
  registry.Kernel("Tick", Tick);
}
