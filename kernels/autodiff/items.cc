// The gradients of lists and TensorArrays. Each op that makes items has a twin that takes them.
#include "kernels/containers/items.h"

#include "core/op.h"
#include "kernels/autodiff/ops.h"
#include "kernels/autodiff/sparse_gradient.h"
#include "kernels/containers/item_gradients.h"

namespace thaw::impl {
namespace {

StatusOr<int64_t> OnlyIndex(const Tensor& index) {
  THAW_REQUIRE(index.size() == 1, "expected one index, but got shape ", index.shape());
  return *index.data<int32_t>();
}

Status MakeItem(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const int64_t index, OnlyIndex(context.input(0)));
  return NewSparseGradient(context.SetOutput(0, {}))
      .AddItem(index, context.TakeInput(1), context.pool());
}

// The parts of a tensor that are items, as views, and the index of each.
struct Parts {
  int64_t index(int64_t part) const { return indices != nullptr ? indices[part] : part; }

  std::vector<Tensor> views;
  const int32_t* indices = nullptr;
};

template <Cut kCut>
StatusOr<Parts> CutIntoParts(const Tensor& tensor, const Tensor& where) {
  Parts parts;
  if constexpr (kCut == Cut::kPieces) {
    THAW_ASSIGN_OR_RETURN(parts.views, SplitRows(tensor, where));
  } else {
    THAW_RETURN_IF_ERROR(PlacesForRows(tensor, where.Reshaped({where.size()})).status());
    THAW_ASSIGN_OR_RETURN(parts.views, UnstackRows(tensor));
    parts.indices = where.data<int32_t>();
  }
  return parts;
}

template <Cut kCut>
Status MakeItems(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(Parts parts,
                        CutIntoParts<kCut>(context.input(1).Retained(), context.input(0)));
  SparseGradient& gradient = NewSparseGradient(context.SetOutput(0, {}));
  for (int64_t i = 0; i < std::ssize(parts.views); ++i) {
    THAW_RETURN_IF_ERROR(
        gradient.AddItem(parts.index(i), std::move(parts.views[i]), context.pool()));
  }
  return OkStatus();
}

// Sets output 0 to the items of input 0, for the kernel to remove some.
StatusOr<SparseGradient*> RemainingItems(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(SparseGradient * rest,
                        ChangedSparseGradient(context.SetOutput(0, context.TakeInput(0))));
  THAW_REQUIRE(rest->rows.empty(), "expected items, but got ", rest->Describe());
  return rest;
}

Status CheckTakenItem(const Tensor& item, int64_t index, DType dtype, const Shape& shape) {
  THAW_REQUIRE(item.dtype() == dtype && item.shape() == shape, "the gradient of item ", index,
               " is ", item, ", not ", dtype, shape);
  return OkStatus();
}

Status TakeItem(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const int64_t index, OnlyIndex(context.input(1)));
  THAW_ASSIGN_OR_RETURN(const Shape shape, ShapeFromTensor(context.input(2), "shape"));
  THAW_ASSIGN_OR_RETURN(SparseGradient * rest, RemainingItems(context));
  Tensor& value = context.SetOutput(1, {});
  if (auto taken = rest->items.extract(index)) {
    OutputItem(context, 1, std::move(taken.mapped()));
  } else {
    THAW_ASSIGN_OR_RETURN(value,
                          ZeroGradient(context.output_type(1), context.input(2), context.device()));
  }
  return CheckTakenItem(value, index, context.output_type(1), shape);
}

// Each repeat of an index gets the item.
template <Cut kCut>
Status TakeItems(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(Shape shape, ShapeFromTensor(context.input(2), "shape"));
  THAW_ASSIGN_OR_RETURN(SparseGradient * rest, RemainingItems(context));
  Tensor& whole = context.Allocate(1, std::move(shape));
  THAW_ASSIGN_OR_RETURN(Parts parts, CutIntoParts<kCut>(whole, context.input(1)));
  Tensor zeros;
  for (int64_t i = 0; i < std::ssize(parts.views); ++i) {
    Tensor& part = parts.views[i];
    const auto found = rest->items.find(parts.index(i));
    if (found != rest->items.end()) {
      THAW_RETURN_IF_ERROR(CheckTakenItem(found->second, found->first, part.dtype(), part.shape()));
      part = found->second;
      continue;
    }
    if (!zeros.has_value() || zeros.size() != part.size()) {
      zeros = Tensor::Zeros(part.dtype(), part.shape(), context.device().allocator());
    }
    part = zeros;
  }
  JoinItems(parts.views, whole);
  for (int64_t i = 0; i < std::ssize(parts.views); ++i) rest->items.erase(parts.index(i));
  return OkStatus();
}

Status TakenShapes(ShapeContext& context) {
  context.Set(0, PartialShape::Scalar());
  context.Set(1, context.ShapeFromInput(2));
  return OkStatus();
}

template <Cut kCut>
Status TakenGradient(GradientContext& context) {
  const Term where = context.input(1);
  Term sum = GradientOfItems(kCut, where, context.gradient(1));
  if (context.has_gradient(0)) {
    const Term indices = kCut == Cut::kPieces ? PlacesOfRows(context, kNoInput, where) : where;
    const Term rest = context.Op("_DropItems", {context.gradient(0), indices});
    sum = context.Op("_SumHeld", {context.Ints({}), rest, sum});
  }
  context.Set(0, sum);
  return OkStatus();
}

Status DropItems(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(SparseGradient * rest, RemainingItems(context));
  for (int64_t index : context.input(1).values<int32_t>()) rest->items.erase(index);
  return OkStatus();
}

Status TruncateItems(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const int64_t length, OnlyIndex(context.input(1)));
  THAW_ASSIGN_OR_RETURN(SparseGradient * rest, RemainingItems(context));
  rest->items.erase(rest->items.lower_bound(length), rest->items.end());
  return OkStatus();
}

template <Cut kCut>
void RegisterCut(Registry& registry, std::string_view name, std::string_view where,
                 KernelFunction make, KernelFunction take) {
  registry.Op(Cat("_", name, "(", where, ", value: T) -> (items: variant)"))
      .Attrs(kGradientTypes)
      .Shape(ScalarShapes)
      .Gradient(WriteGradient<kCut, kNoInput, 0, 1>)
      .Kernel(make);
  registry
      .Op(Cat("_Take", name, "(items: variant, ", where,
              ", shape: int32) -> (rest: variant, value: T)"))
      .Attrs(kGradientTypes)
      .Shape(TakenShapes)
      .Gradient(TakenGradient<kCut>)
      .Kernel(take);
}

}  // namespace

void RegisterItemGradients(Registry& registry) {
  RegisterCut<Cut::kWhole>(registry, "Item", "index: int32", MakeItem, TakeItem);
  RegisterCut<Cut::kRows>(registry, "Items", "indices: int32", MakeItems<Cut::kRows>,
                          TakeItems<Cut::kRows>);
  RegisterCut<Cut::kPieces>(registry, "Pieces", "lengths: int64", MakeItems<Cut::kPieces>,
                            TakeItems<Cut::kPieces>);
  registry.Op("_DropItems(items: variant, indices: int32) -> (rest: variant)")
      .Shape(ScalarShapes)
      .Kernel(DropItems);
  registry.Op("_TruncateItems(items: variant, length: int32) -> (rest: variant)")
      .Shape(ScalarShapes)
      .Gradient(TruncationGradient)
      .Kernel(TruncateItems);
}

}  // namespace thaw::impl
