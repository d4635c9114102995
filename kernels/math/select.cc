// Choosing each element from one of two tensors.
#include <algorithm>
#include <array>
#include <cstring>
#include <string>
#include <utility>

#include "core/op.h"
#include "kernels/math/broadcast.h"
#include "kernels/math/chain_rule.h"
#include "kernels/math/checks.h"
#include "kernels/math/ops.h"

namespace thaw::impl {
namespace {

// An operand along one row of the output. `step` is 0 where it repeats an element, or else 1.
struct SelectRow {
  const Tensor& tensor;
  int64_t offset;
  int64_t step;
};

template <typename T>
void SelectAlong(const SelectRow& condition, const SelectRow& then, const SelectRow& otherwise,
                 Tensor& output, int64_t position, int64_t count) {
  // Read as bytes, since a file's bools may hold more than 0 and 1.
  const auto* flags = condition.tensor.data<uint8_t>() + condition.offset;
  // Indexed by the flag, as a branch on a random mask would be mispredicted half the time.
  const T* const sources[] = {otherwise.tensor.data<T>() + otherwise.offset,
                              then.tensor.data<T>() + then.offset};
  const int64_t steps[] = {otherwise.step, then.step};
  T* to = output.data<T>() + position;
  if (const bool flag = *flags != 0; condition.step == 0 && steps[flag] == 1) {
    if (sources[flag] != to) std::copy_n(sources[flag], count, to);
    return;
  }
  for (int64_t i = 0; i < count; ++i) {
    const bool flag = flags[i * condition.step] != 0;
    to[i] = sources[flag][i * steps[flag]];
  }
}

auto SelectorFor(DType dtype) {
  if (dtype == DType::kString) return SelectAlong<std::string>;
  if (kHandles.contains(dtype)) return SelectAlong<ObjectPtr>;
  switch (SizeOf(dtype)) {
    case 1:
      return SelectAlong<std::array<char, 1>>;
    case 2:
      return SelectAlong<std::array<char, 2>>;
    case 4:
      return SelectAlong<std::array<char, 4>>;
    case 8:
      return SelectAlong<std::array<char, 8>>;
    default:
      return SelectAlong<std::array<char, 16>>;
  }
}

// Masks for the lengths of sequences are mostly all true, and then nothing needs copying.
bool ForwardIfUnanimous(KernelContext& context, const Shape& shape) {
  const Tensor& condition = context.input(0);
  const auto* flags = condition.data<uint8_t>();
  const int chosen = flags[0] != 0 ? 1 : 2;
  // Bytes are all alike exactly when each equals the next.
  if (context.input(chosen).shape() != shape ||
      std::memcmp(flags, flags + 1, condition.size() - 1) != 0) {
    return false;
  }
  context.SetOutput(0, context.TakeInput(chosen));
  return true;
}

template <SelectShapesFunction kShapesOf>
Status Select(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const SelectShapes shapes, kShapesOf(context));
  const auto& [condition_shape, shape] = shapes;
  if (context.input(0).size() > 0 && ForwardIfUnanimous(context, shape)) return OkStatus();
  const Tensor& then = context.input(1);
  const Tensor& otherwise = context.input(2);
  Tensor& output = context.AllocateOrReuse(0, shape, {1, 2});
  if (output.size() == 0) return OkStatus();
  const BroadcastLayout layout(shape, {&condition_shape, &then.shape(), &otherwise.shape()});
  const auto select = SelectorFor(output.dtype());
  const double cycles = layout.repeats(0) ? 0.25 : 1.5;
  ForElementRanges(context.pool(), output.size(), cycles, [&](int64_t begin, int64_t end) {
    layout.ForEachRun(begin, end, [&](int64_t position, int64_t count, const auto& offsets) {
      const auto row = [&](int i) {
        return SelectRow{context.input(i), offsets[i], layout.repeats(i) ? 0 : 1};
      };
      select(row(0), row(1), row(2), output, position, count);
    });
  });
  return OkStatus();
}

Status SelectShape(ShapeContext& context) {
  THAW_ASSIGN_OR_RETURN(PartialShape shape, MergeShapes(context.input(1), context.input(2)));
  if (context.input(0).rank() > 1) {
    THAW_ASSIGN_OR_RETURN(shape, MergeShapes(shape, context.input(0)));
  }
  context.Set(0, std::move(shape));
  return OkStatus();
}

Status SelectGradient(GradientContext& context) {
  const Term dz = context.gradient();
  const Term zeros = Apply("ZerosLike", dz);
  context.Set(1, context.Op("Select", {context.input(0), dz, zeros}));
  context.Set(2, context.Op("Select", {context.input(0), zeros, dz}));
  return OkStatus();
}

Status SelectV2Gradient(GradientContext& context) {
  const Term condition = context.input(0);
  context.Set(1, context.SumLike(OnlyWhere(condition, context.gradient()), context.input(1)));
  context.Set(2, context.SumLike(ExceptWhere(condition, context.gradient()), context.input(2)));
  return OkStatus();
}

}  // namespace

void RegisterSelect(Registry& registry) {
  registry.Op("Select(condition: bool, t: T, e: T) -> (output: T)")
      .Attrs("T: type")
      .Shape(SelectShape)
      .Kernel(Select<ShapesOfSelect>)
      .Gradient(SelectGradient);
  registry.Op("SelectV2(condition: bool, t: T, e: T) -> (output: T)")
      .Attrs("T: type")
      .Shape(BroadcastShape)
      .Kernel(Select<ShapesOfSelectV2>)
      .Gradient(SelectV2Gradient);
}

}  // namespace thaw::impl
