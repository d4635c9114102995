// Many float32 elementwise ops as one node, whose inner values stay in the first-level cache.
#include <algorithm>
#include <atomic>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "core/op.h"
#include "kernels/math/chain_layout.h"
#include "kernels/math/ops.h"
#include "kernels/math/reduce.h"
#include "kernels/simd/reduction.h"

namespace thaw::impl {
namespace {

// One thread's work on a stage.
class BlockRunner {
 public:
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): each is written before it is read.
  BlockRunner(const ChainStage& stage, const Tensor* const* tensors, const ReductionLoops& sum)
      : stage_(stage), tensors_(tensors), sum_(sum) {
    std::fill_n(copied_from_, stage.places.size(), nullptr);
  }

  void Run(int64_t block) {
    Seek(block);
    for (const ChainCall& call : stage_.calls) {
      if (call.unary == nullptr && call.binary == nullptr) {
        sum_.rows(at_[call.x], rows_, columns_, at_[call.z]);
      } else if (!call.by_rows) {
        Apply(call, at_[call.x], at_[call.y], at_[call.z], rows_ * columns_);
      } else {
        const int64_t x_stride = stage_.places[call.x].row_stride;
        const int64_t y_stride = stage_.places[call.y].row_stride;
        const int64_t z_stride = stage_.places[call.z].row_stride;
        for (int64_t row = 0; row < rows_; ++row) {
          Apply(call, at_[call.x] + row * x_stride, at_[call.y] + row * y_stride,
                at_[call.z] + row * z_stride, columns_);
        }
      }
    }
  }

 private:
  static void Apply(const ChainCall& call, const float* x, const float* y, float* z,
                    int64_t count) {
    if (call.unary != nullptr) return call.unary(x, z, count);
    call.binary(x, y, z, count, call.repeated);
  }

  void Seek(int64_t block) {
    const int rank = stage_.sizes.rank();
    rows_ = stage_.block_rows;
    columns_ = stage_.block_columns;
    const bool is_first = block == 0;
    Shape corner;
    if (!is_first) {
      corner = stage_.grid;
      for (int axis = rank - 1; axis >= 0; --axis) {
        corner[axis] = block % stage_.grid[axis];
        block /= stage_.grid[axis];
      }
      corner[rank - 2] *= rows_;
      corner[rank - 1] *= columns_;
      rows_ = std::min(rows_, stage_.rows() - corner[rank - 2]);
      columns_ = std::min(columns_, stage_.columns() - corner[rank - 1]);
    }
    for (size_t i = 0; i < stage_.places.size(); ++i) {
      const ChainPlace& place = stage_.places[i];
      if (place.is_in_scratch()) at_[i] = scratch_ + place.scratch * stage_.scratch_stride;
      if (place.tensor < 0) continue;
      const float* start = tensors_[place.tensor]->data<float>() + place.offset;
      for (int axis = 0; axis < corner.rank(); ++axis) start += corner[axis] * place.strides[axis];
      if (!place.is_in_scratch()) {
        at_[i] = const_cast<float*>(start);  // Only the tensors of steps are written.
      } else if (copied_from_[i] != start) {
        CopyBlock(start, place.strides[rank - 2], place.strides[rank - 1], at_[i]);
        // A row that all blocks share is copied once.
        copied_from_[i] = rows_ == stage_.block_rows ? start : nullptr;
      }
    }
  }

  void CopyBlock(const float* from, int64_t row_stride, int64_t column_stride, float* to) const {
    for (int64_t row = 0; row < rows_; ++row, from += row_stride, to += columns_) {
      if (column_stride == 1 && columns_ >= kLeastOwnRow) {
        std::copy_n(from, columns_, to);
        continue;
      }
      for (int64_t column = 0; column < columns_; ++column)
        to[column] = from[column * column_stride];
    }
  }

  const ChainStage& stage_;
  const Tensor* const* tensors_;
  const ReductionLoops& sum_;
  int64_t rows_ = 0;
  int64_t columns_ = 0;
  // By place.
  float* at_[ChainProgram::kMostValues];
  const float* copied_from_[ChainProgram::kMostValues];
  alignas(kAlignment) float scratch_[kChainScratch];
};

// The tensors of one run's inner values. A vector would allocate, and an array construct them all.
class Temporaries {
 public:
  Temporaries() {}  // NOLINT(modernize-use-equals-default): the union forbids it.
  ~Temporaries() { std::destroy_n(tensors_, count_); }

  const Tensor& Add(const Shape& shape) {
    std::construct_at(tensors_ + count_, DType::kFloat, shape);
    return tensors_[count_++];
  }

 private:
  union {
    Tensor tensors_[ChainProgram::kMostValues];
  };
  int count_ = 0;
};

class ChainKernel final : public Kernel {
 public:
  Status Prepare(PrepareContext& context) override {
    THAW_ASSIGN_OR_RETURN(program_, ChainProgram::Parse(context.call()));
    return OkStatus();
  }

  Status Run(KernelContext& context) const override {
    if (const ChainLayout* first = first_view_.load(std::memory_order_acquire);
        Fits(first, context)) {
      return RunWith(*first, context);
    }
    THAW_ASSIGN_OR_RETURN(const std::shared_ptr<const ChainLayout> layout, LayoutFor(context));
    return RunWith(*layout, context);
  }

 private:
  Status RunWith(const ChainLayout& layout, KernelContext& context) const {
    const Tensor* tensors[ChainProgram::kMostValues];
    for (int i = 0; i < program_.num_inputs; ++i) tensors[i] = &context.input(i);
    Temporaries temporaries;
    for (const auto& [value, output, donor] : layout.allocations) {
      const Shape& shape = layout.shapes[value];
      if (output < 0) {
        tensors[value] = &temporaries.Add(shape);
      } else {
        tensors[value] = donor < 0 ? &context.Allocate(output, shape)
                                   : &context.AllocateOrReuse(output, shape, {donor});
      }
    }
    for (const ChainStage& stage : layout.stages) {
      context.pool().ParallelFor(stage.blocks, stage.block_cycles, [&](int64_t begin, int64_t end) {
        BlockRunner runner(stage, tensors, sum_);
        for (int64_t block = begin; block < end; ++block) runner.Run(block);
      });
    }
    for (const int output : layout.late_sums) {
      const int value = program_.results[output];
      const Tensor& terms = *tensors[program_.step(value).x];
      Shape reduced = Shape::Filled(terms.rank(), 0);
      reduced[*NormalizeAxis(program_.step(value).axis, terms.rank())] = 1;
      context.SetOutput(output, ReduceAxes(SumLoops(DType::kFloat), terms, reduced,
                                           layout.shapes[value], context.pool()));
    }
    return OkStatus();
  }

  bool Fits(const ChainLayout* layout, const KernelContext& context) const {
    bool fits = layout != nullptr;
    for (int i = 0; fits && i < program_.num_inputs; ++i) {
      fits = layout->shapes[i] == context.input(i).shape();
    }
    return fits;
  }

  StatusOr<std::shared_ptr<const ChainLayout>> LayoutFor(const KernelContext& context) const {
    const std::lock_guard lock(mutex_);
    if (Fits(latest_.get(), context)) return latest_;
    std::vector<PartialShape> shapes;
    shapes.reserve(program_.num_values());
    for (int i = 0; i < program_.num_inputs; ++i) shapes.emplace_back(context.input(i).shape());
    THAW_ASSIGN_OR_RETURN(ChainLayout layout, ChainLayout::For(program_, std::move(shapes)));
    latest_ = std::make_shared<const ChainLayout>(std::move(layout));
    if (first_ == nullptr) {
      first_ = latest_;
      first_view_.store(first_.get(), std::memory_order_release);
    }
    return latest_;
  }

  ChainProgram program_;
  ReductionLoops sum_ = FindTunedLoops(TunedReduction::kSum);
  mutable std::mutex mutex_;
  mutable std::shared_ptr<const ChainLayout> latest_;
  // The first is kept for good, so that runs of fixed shapes take no lock.
  mutable std::shared_ptr<const ChainLayout> first_;
  mutable std::atomic<const ChainLayout*> first_view_ = nullptr;
};

Status ChainShapes(ShapeContext& context) {
  THAW_ASSIGN_OR_RETURN(const ChainProgram program, ChainProgram::Parse(context.call()));
  std::vector<PartialShape> shapes;
  shapes.reserve(program.num_values());
  for (int i = 0; i < context.num_inputs(); ++i) shapes.push_back(context.input(i));
  THAW_ASSIGN_OR_RETURN(shapes, program.InferShapes(std::move(shapes)));
  for (int i = 0; i < context.num_outputs(); ++i) context.Set(i, shapes[program.results[i]]);
  return OkStatus();
}

}  // namespace

void RegisterChain(Registry& registry) {
  registry.Op("_ElementwiseChain(inputs: N * float) -> (outputs: M * float)")
      .Attrs(ChainProgram::Attributes())
      .Shape(ChainShapes)
      .Kernel<ChainKernel>();
}

}  // namespace thaw::impl
