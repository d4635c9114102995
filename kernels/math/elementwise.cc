#include "kernels/math/elementwise.h"

#include <algorithm>
#include <utility>

#include "kernels/math/broadcast.h"

namespace thaw::impl {
namespace {

double CyclesPerElement(Cost cost, bool is_tuned) {
  if (cost == Cost::kHeavy) return is_tuned ? 1.5 : 30;
  return is_tuned ? 0.25 : 1;
}

// One of the two arguments of a binary loop.
class LoopOperand {
 public:
  explicit LoopOperand(const Tensor& tensor)
      : data_(tensor.data<char>()), width_(SizeOf(tensor.dtype())) {}
  const void* at(int64_t offset) const { return data_ + offset * width_; }

 private:
  const char* data_;
  int64_t width_;
};

void ApplyByRows(const TypedLoop<BinaryLoop>& loop, const BroadcastLayout& layout, const Tensor& x,
                 const Tensor& y, Tensor& z, ThreadPool& pool) {
  constexpr double kCyclesPerRow = 10;
  const Repeated repeated = layout.repeats(0)   ? Repeated::kX
                            : layout.repeats(1) ? Repeated::kY
                                                : Repeated::kNeither;
  const LoopOperand left(x);
  const LoopOperand right(y);
  const int64_t width = SizeOf(z.dtype());
  const double cycles = loop.cycles + kCyclesPerRow / layout.row_length();
  ForElementRanges(pool, z.size(), cycles, [&](int64_t begin, int64_t end) {
    layout.ForEachRun(begin, end, [&](int64_t position, int64_t count, const auto& offsets) {
      loop.run(left.at(offsets[0]), right.at(offsets[1]), z.data<char>() + position * width, count,
               repeated);
    });
  });
}

// A call for each row would cost more than the row where `y` is, say, the three means of an
// image's colours. Laying copies of `y` end to end makes the rows long.
void ApplyByTiles(const TypedLoop<BinaryLoop>& loop, const Tensor& x, const Tensor& y, Tensor& z,
                  ThreadPool& pool) {
  constexpr int64_t kCopies = 64;
  Tensor tile(y.dtype(), {kCopies * y.size()});
  for (int64_t i = 0; i < kCopies; ++i) CopyElements(y, 0, tile, i * y.size(), y.size());
  const LoopOperand left(x);
  const int64_t width = SizeOf(z.dtype());
  const int64_t tiles = (z.size() + tile.size() - 1) / tile.size();
  pool.ParallelFor(tiles, loop.cycles * tile.size(), [&](int64_t first, int64_t last) {
    for (int64_t start = first * tile.size(); start < last * tile.size(); start += tile.size()) {
      loop.run(left.at(start), tile.data<void>(), z.data<char>() + start * width,
               std::min(tile.size(), z.size() - start), Repeated::kNeither);
    }
  });
}

void ApplyBroadcasting(const TypedLoop<BinaryLoop>& loop, const Tensor& x, const Tensor& y,
                       Tensor& z, ThreadPool& pool) {
  constexpr int64_t kShortRow = 64;
  constexpr int64_t kManyRows = 512;
  const BroadcastLayout layout(z.shape(), {&x.shape(), &y.shape()});
  const bool y_is_one_row = layout.rank() == 2 && !layout.repeats(1) && x.size() == z.size();
  if (y_is_one_row && y.size() < kShortRow && z.size() >= kManyRows * y.size()) {
    ApplyByTiles(loop, x, y, z, pool);
  } else {
    ApplyByRows(loop, layout, x, y, z, pool);
  }
}

bool StaysOnThisThread(double cycles, int64_t count) {
  return cycles * static_cast<double>(count) < ThreadPool::kLeastSharedCycles;
}

class UnaryKernel final : public Kernel {
 public:
  explicit UnaryKernel(const UnaryFunction& function) : function_(function) {}

  Status Prepare(PrepareContext& context) override {
    loop_ = function_.For(context.call().input_types[0]);
    return OkStatus();
  }

  Status Run(KernelContext& context) const override {
    const Tensor& x = context.input(0);
    if (function_.options.check != nullptr) THAW_RETURN_IF_ERROR(function_.options.check(x));
    if (loop_.result == context.output_type(0)) [[likely]] {
      ApplyLoop(loop_, x, context.AllocateOrReuse(0, x.shape(), {0}), context.pool());
    } else {
      Tensor y(loop_.result, x.shape());
      ApplyLoop(loop_, x, y, context.pool());
      context.SetOutput(0, Convert(y, context.output_type(0)));
    }
    return OkStatus();
  }

 private:
  UnaryFunction function_;
  TypedLoop<UnaryLoop> loop_;
};

template <typename Options>
OpBuilder DeclareTypes(Registry& registry, std::string_view signature,
                       const ElementFunction<Options>& function) {
  OpBuilder op = registry.Op(signature);
  if (function.allowed == DType::kBool) return op;
  const DType fallback = function.options.default_type;
  op.Attrs(Cat("T: ", function.allowed, fallback == DType::kInvalid ? "" : Cat(" = ", fallback)));
  if (function.compiled != function.allowed) op.ComputeAs("T", WidenNarrow);
  return op;
}

}  // namespace

void ApplyLoop(const TypedLoop<UnaryLoop>& loop, const Tensor& x, Tensor& y, ThreadPool& pool) {
  if (StaysOnThisThread(loop.cycles, x.size())) {
    return loop.run(x.data<void>(), y.data<void>(), x.size());
  }
  const LoopOperand input(x);
  const int64_t width = SizeOf(y.dtype());
  ForElementRanges(pool, x.size(), loop.cycles, [&](int64_t begin, int64_t end) {
    loop.run(input.at(begin), y.data<char>() + begin * width, end - begin);
  });
}

void ApplyLoop(const TypedLoop<BinaryLoop>& loop, const Tensor& x, const Tensor& y, Tensor& z,
               ThreadPool& pool) {
  const int64_t count = z.size();
  if (count == 0) return;
  if (StaysOnThisThread(loop.cycles, count)) {
    const auto run = [&](Repeated repeated) {
      loop.run(x.data<void>(), y.data<void>(), z.data<void>(), count, repeated);
    };
    if (x.size() == count && y.size() == count) return run(Repeated::kNeither);
    if (y.size() == 1) return run(Repeated::kY);
    if (x.size() == 1) return run(Repeated::kX);
  }
  ApplyBroadcasting(loop, x, y, z, pool);
}

Status RequireSameShape(const Tensor& x, const Tensor& y) {
  THAW_REQUIRE(x.shape() == y.shape(), "the inputs must have the same shape, but have ", x.shape(),
               " and ", y.shape());
  return OkStatus();
}

template <typename Options>
TypedLoop<typename Options::Loop> ElementFunction<Options>::For(DType dtype) const {
  TypedLoop<Loop> loop = find(dtype);
  if (loop.run == nullptr) throw StatusError(Unimplemented("cannot compute this in ", dtype));
  const Loop tuned = dtype == DType::kFloat ? FindTunedLoop(options.tuned) : nullptr;
  if (tuned != nullptr) loop.run = tuned;
  loop.cycles = CyclesPerElement(options.cost, tuned != nullptr);
  return loop;
}
template struct ElementFunction<UnaryOptions>;
template struct ElementFunction<BinaryOptions>;

Status BinaryKernel::Prepare(PrepareContext& context) {
  loop_ = function_.For(context.call().input_types[0]);
  return OkStatus();
}

Status BinaryKernel::Run(KernelContext& context) const {
  const Tensor& x = context.input(0);
  const Tensor& y = context.input(1);
  if (function_.options.check != nullptr) THAW_RETURN_IF_ERROR(function_.options.check(x, y));
  if (loop_.result == context.output_type(0) && (y.rank() == 0 || x.shape() == y.shape())) {
    ApplyLoop(loop_, x, y, context.AllocateOrReuse(0, x.shape(), {0, 1}), context.pool());
    return OkStatus();
  }
  THAW_ASSIGN_OR_RETURN(Shape shape, BroadcastShapes(x.shape(), y.shape()));
  if (loop_.result == context.output_type(0)) [[likely]] {
    ApplyLoop(loop_, x, y, context.AllocateOrReuse(0, std::move(shape), {0, 1}), context.pool());
  } else {
    Tensor z(loop_.result, std::move(shape));
    ApplyLoop(loop_, x, y, z, context.pool());
    context.SetOutput(0, Convert(z, context.output_type(0)));
  }
  return OkStatus();
}

OpBuilder ElementwiseOp(Registry& registry, std::string_view signature,
                        const UnaryFunction& function) {
  OpBuilder op = DeclareTypes(registry, signature, function);
  op.Shape(SameAsInput).Kernel<UnaryKernel>(function);
  return op;
}

OpBuilder ElementwiseOp(Registry& registry, std::string_view signature,
                        const BinaryFunction& function) {
  OpBuilder op = DeclareTypes(registry, signature, function);
  op.Shape(BroadcastShape).Kernel<BinaryKernel>(function);
  return op;
}

}  // namespace thaw::impl
