// The checks that the pooling kernels of all devices share.
#include "kernels/nn/pool.h"

namespace thaw::impl {
namespace {

// The `pooled` inputs must have the shape of the forward result.
StatusOr<Window> ResolvePooled(const KernelContext& context, const PoolAttrs& attrs,
                               const Shape& input, std::initializer_list<int> pooled) {
  THAW_ASSIGN_OR_RETURN(Window window, attrs.Resolve(input));
  const Shape shape = attrs.window.InDataFormat(window.OutputShape(window.channels));
  for (const int index : pooled) {
    const Shape& given = context.input(index).shape();
    THAW_REQUIRE(given == shape, "'", context.call().input_arg(index).name, "' has shape ", given,
                 ", but pooling ", input, " gives ", shape);
  }
  return window;
}

}  // namespace

Attrs WithWindowInputs(Attrs attrs, const Tensor& sizes, const Tensor& strides) {
  for (const auto& [name, list] : {std::pair("ksize", &sizes), std::pair("strides", &strides)}) {
    const Indices entries(*list);
    attrs.Set(name, Attr::ListOf(std::vector<int64_t>(entries.begin(), entries.end())));
  }
  return attrs;
}

StatusOr<PoolAttrs> PoolAttrs::Parse(const Attrs& attrs) {
  const std::string format = attrs.Has("data_format") ? attrs.String("data_format") : "NHWC";
  const int rank = format == "NDHWC" || format == "NCDHW" ? 5 : 4;
  std::vector<int64_t> sizes = attrs.Ints("ksize");
  std::vector<int64_t> strides = attrs.Ints("strides");
  PoolAttrs pool;
  const int channel_axis = format.starts_with("NC") ? 1 : rank - 1;
  if (std::ssize(sizes) == rank && sizes[channel_axis] > 1) {
    if (strides != sizes || std::ranges::count(sizes, 1) != rank - 1) {
      return Unimplemented("pooling over channels needs ksize and strides to be equal, and 1 on ",
                           "all other axes, but they are ", sizes, " and ", strides);
    }
    pool.channel_group = sizes[channel_axis];
    sizes[channel_axis] = strides[channel_axis] = 1;
  }
  Attrs spatial = attrs;
  spatial.Set("strides", Attr::ListOf(std::move(strides)));
  THAW_ASSIGN_OR_RETURN(pool.window, WindowAttrs::Parse(spatial, rank - 2));
  THAW_ASSIGN_OR_RETURN(pool.sizes, pool.window.SpatialEntries(sizes, "ksize"));
  for (int i = 0; i < pool.sizes.rank(); ++i) {
    const int64_t pad = std::max(pool.window.pad_before[i], pool.window.pad_after[i]);
    THAW_REQUIRE(pad < pool.sizes[i], "a padding of ", pad, " must be smaller than its window of ",
                 pool.sizes[i]);
  }
  return pool;
}

StatusOr<Window> PoolAttrs::Resolve(const Shape& input) const {
  if (channel_group > 1) return Unimplemented("this op cannot pool over channels");
  THAW_ASSIGN_OR_RETURN(Window resolved, window.Resolve(input, sizes));
  for (const WindowAxis& axis : resolved.axes) {
    THAW_REQUIRE(axis.input > 0 || axis.output == 0, "an input of shape ", input,
                 " leaves only padding to pool");
  }
  return resolved;
}

StatusOr<Window> PoolAttrs::ResolveForward(const Shape& input) const {
  THAW_ASSIGN_OR_RETURN(Window resolved, PoolAttrs{window, sizes}.Resolve(input));
  if (resolved.channels % channel_group != 0) {
    return Unimplemented("windows of ", channel_group, " do not divide the ", resolved.channels,
                         " channels");
  }
  return resolved;
}

StatusOr<Window> PoolAttrs::ResolveAverageBackward(const KernelContext& context) const {
  THAW_ASSIGN_OR_RETURN(const Shape input, ShapeFromTensor(context.input(0), "orig_input_shape"));
  return ResolvePooled(context, *this, input, {1});
}

StatusOr<Window> PoolAttrs::ResolveMaxBackward(const KernelContext& context) const {
  THAW_ASSIGN_OR_RETURN(Window resolved,
                        ResolvePooled(context, *this, context.input(0).shape(), {2}));
  THAW_REQUIRE(context.input(1).shape() == context.input(2).shape(), "orig_output has shape ",
               context.input(1).shape(), ", but grad has shape ", context.input(2).shape());
  return resolved;
}

StatusOr<Window> PoolAttrs::ResolveMax3DBackward(const KernelContext& context) const {
  return ResolvePooled(context, *this, context.input(0).shape(), {1, 2});
}

StatusOr<Window> PoolAttrs::ResolveMaxBackwardAdjoint(const KernelContext& context) const {
  const Shape& input = context.input(0).shape();
  THAW_ASSIGN_OR_RETURN(Window resolved, ResolvePooled(context, *this, input, {1}));
  THAW_REQUIRE(context.input(2).shape() == input, "orig_input has shape ", input,
               ", but grad has shape ", context.input(2).shape());
  return resolved;
}

int64_t ArgmaxSpan(const Attrs& attrs, const Window& window) {
  const int64_t images = attrs.Bool("include_batch_in_index") ? window.batch : 1;
  return images * window.input_pixels() * window.channels;
}

Status PoolKernel::Prepare(PrepareContext& context) {
  if (!context.attrs().Has("ksize")) return OkStatus();
  THAW_ASSIGN_OR_RETURN(fixed_, PoolAttrs::Parse(context.attrs()));
  return OkStatus();
}

Status PoolKernel::Run(KernelContext& context) const {
  if (fixed_) return Pool(context, *fixed_);
  const int last = context.num_inputs() - 1;
  THAW_ASSIGN_OR_RETURN(const PoolAttrs attrs,
                        PoolAttrs::Parse(WithWindowInputs(context.attrs(), context.input(last - 1),
                                                          context.input(last))));
  return Pool(context, attrs);
}

}  // namespace thaw::impl
