#include "kernels/cudnn_rnn/call.h"

#include <algorithm>
#include <bit>

#include "kernels/rnn/cell_weights.h"

namespace thaw::impl {
namespace {

// A recurrent matrix of this many elements fits in one core's cache.
constexpr int64_t kMostCachedWeights = 256 << 10;
// Fewer sequences would leave a product waiting for its weights.
constexpr int64_t kLeastGroupSize = 6;

// No attribute gives the sizes of the network, so they follow from the shapes of the inputs.
StatusOr<RnnLayout> LayoutFromShapes(const Shape& input, const Shape& h, const Shape& c,
                                     const RnnOptions& options) {
  const int batch_axis = options.is_time_major ? 1 : 0;
  THAW_REQUIRE(input.rank() == 3 && h.rank() == 3 && h[batch_axis] == input[batch_axis],
               options.is_time_major
                   ? "'input' must be [time, batch, inputs] and 'input_h' [cells, batch, units]"
                   : "'input' must be [batch, time, inputs] and 'input_h' [batch, cells, units]",
               ", but they are ", input, " and ", h);
  const int64_t cells = h[1 - batch_axis];
  THAW_REQUIRE(cells % options.directions == 0, "'input_h' must have two states for each ",
               "bidirectional layer, but has ", cells);
  const int64_t units = options.projection > 0 && c.rank() == 3 ? c[2] : h[2];
  return options.Layout(cells / options.directions, units, input[2]);
}

StatusOr<RnnSetup> SetupFor(const RnnLayout& layout, const RnnOptions& options, const Shape& input,
                            const Tensor* lengths) {
  THAW_ASSIGN_OR_RETURN(PackedBatch batch, PackedBatch::Of(input, options.is_time_major, lengths));
  return RnnSetup{.layout = layout,
                  .batch = std::move(batch),
                  .is_training = options.is_training,
                  .dropout = options.is_training && layout.layers > 1 ? options.dropout : 0};
}

}  // namespace

StatusOr<RnnSetup> RnnSetup::Of(const KernelContext& context, const RnnOptions& options,
                                bool has_lengths) {
  THAW_REQUIRE(options.dropout >= 0 && options.dropout <= 1, "dropout must be from 0 to 1, not ",
               options.dropout);
  const Shape& input = context.input(kInput).shape();
  const Shape& h = context.input(kInputH).shape();
  THAW_ASSIGN_OR_RETURN(const RnnLayout layout,
                        LayoutFromShapes(input, h, context.input(kInputC).shape(), options));
  THAW_RETURN_IF_ERROR(RequireInputShapes(context, {kInputH}, {h[0], h[1], layout.hidden()}));
  if (layout.mode == RnnMode::kLstm) {
    THAW_RETURN_IF_ERROR(RequireInputShapes(context, {kInputC}, {h[0], h[1], layout.units}));
  }
  THAW_RETURN_IF_ERROR(RequireBufferFits(context.input(kParams), layout));
  return SetupFor(layout, options, input, has_lengths ? &context.input(kLengths) : nullptr);
}

StatusOr<RnnSetup> RnnSetup::Forecast(const OpCall& call, std::span<const Shape> inputs) {
  const RnnOptions options = RnnOptions::Of(call.attrs);
  THAW_ASSIGN_OR_RETURN(const RnnLayout layout, LayoutFromShapes(inputs[kInput], inputs[kInputH],
                                                                 inputs[kInputC], options));
  return SetupFor(layout, options, inputs[kInput], nullptr);
}

Status RnnSetup::CheckResults(const KernelContext& context, int first) const {
  const auto require = [&](Result result, Result gradient, const Shape& shape) {
    return RequireInputShapes(context, {first + result, first + gradient}, shape);
  };
  THAW_RETURN_IF_ERROR(require(kOutput, kDOutput, batch.PaddedShape(output_width())));
  THAW_RETURN_IF_ERROR(require(kOutputH, kDOutputH, context.input(kInputH).shape()));
  return has_c() ? require(kOutputC, kDOutputC, context.input(kInputC).shape()) : OkStatus();
}

StatusOr<RnnCall> RnnCall::Of(const KernelContext& context, const RnnOptions& options,
                              bool has_lengths) {
  THAW_ASSIGN_OR_RETURN(RnnSetup setup, RnnSetup::Of(context, options, has_lengths));
  Tensor input = setup.batch.Pack(context.input(kInput));
  return RnnCall{std::move(setup), std::move(input), context.input(kParams)};
}

RnnStates RnnCall::ReadStates(const KernelContext& context, int h) const {
  return {batch.SortStates(context.input(h), layout.cells()),
          has_c() ? batch.SortStates(context.input(h + 1), layout.cells())
                  : Tensor(dtype(), {layout.cells(), batch.size(), 0})};
}

void RnnCall::WriteStates(const RnnStates& states, KernelContext& context) const {
  context.SetOutput(1, batch.UnsortStates(states.h, context.input(kInputH).shape()));
  context.SetOutput(2, has_c() ? batch.UnsortStates(states.c, context.input(kInputC).shape())
                               : Tensor::Zeros(dtype(), {}));
}

// Threads share each step's product with a large matrix. With a small one they would mostly wait
// for each other, so each takes a group of sequences through all its steps instead. The groups do
// not depend on the number of threads, so neither do the results.
void RnnCall::ForEachStep(bool in_reverse, ThreadPool& pool,
                          absl::FunctionRef<void(const RnnStep&)> visit) const {
  const int64_t weights = layout.RecurrentWeights(0).size();
  const bool is_small = weights <= kMostCachedWeights;
  const auto groups = static_cast<int64_t>(std::bit_floor<uint64_t>(
      is_small ? std::max<int64_t>(batch.size() / kLeastGroupSize, 1) : 1));
  const int64_t tasks = groups * layout.directions;
  const auto run_tasks = [&](int64_t begin, int64_t end) {
    for (int64_t task = begin; task < end; ++task) {
      const int64_t direction = task / groups;
      const int64_t first = batch.size() * (task % groups) / groups;
      const int64_t last = batch.size() * (task % groups + 1) / groups;
      for (int64_t i = 0; i < batch.longest(); ++i) {
        const int64_t step = in_reverse == (direction == 1) ? i : batch.longest() - 1 - i;
        const int64_t count = std::min(last, batch.Running(step)) - first;
        if (count > 0) visit({direction, first, batch.FirstRow(step) + first, count});
      }
    }
  };
  if (!is_small) return run_tasks(0, tasks);
  constexpr double kProductsPerCycle = 16;
  pool.ParallelFor(tasks, weights / kProductsPerCycle * batch.rows() / groups, run_tasks);
}

}  // namespace thaw::impl
