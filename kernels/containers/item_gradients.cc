#include "kernels/containers/item_gradients.h"

namespace thaw::impl {
namespace {

std::string_view NameOfCut(Cut cut) {
  if (cut == Cut::kWhole) return "Item";
  return cut == Cut::kRows ? "Items" : "Pieces";
}

}  // namespace

bool HasItemGradients(DType dtype) {
  return (kFloats | kComplexes | DType::kVariant).contains(dtype);
}

Term GradientOfItems(Cut cut, Term where, Term gradient) {
  return gradient.context->Op(Cat("_", NameOfCut(cut)), {where, gradient});
}

std::vector<Term> TakeGradient(Cut cut, Term items, Term where, Term like) {
  GradientContext& context = *items.context;
  return context.Ops(Cat("_Take", NameOfCut(cut)), {items, where, context.ShapeOf(like)},
                     {{"T", Attr::Of(like.dtype())}});
}

Term TruncatedGradient(Term items, Term length) {
  return items.context->Op("_TruncateItems", {items, length});
}

Status TruncationGradient(GradientContext& context) {
  context.Set(0, TruncatedGradient(context.gradient(), context.input(1)));
  return OkStatus();
}

void SetWriteGradients(GradientContext& context, Cut cut, int container, Term where, int value) {
  if (!HasItemGradients(context.input(value).dtype())) return;
  const std::vector<Term> taken =
      TakeGradient(cut, context.gradient(), where, context.input(value));
  if (container != kNoInput) context.Set(container, taken[0]);
  context.Set(value, taken[1]);
}

Term PlacesOfRows(GradientContext& context, int index, Term tensor) {
  if (index != kNoInput) return context.input(index);
  const Term rows = context.Op("Gather", {context.ShapeOf(tensor), context.Int(0)});
  return context.Op("Range", {context.Int(0), rows, context.Int(1)});
}

Status SetReadGradient(GradientContext& context, Cut cut, int container, int where) {
  if (!HasItemGradients(context.output().dtype())) return OkStatus();
  const Term gradient = context.gradient();
  const Term places =
      cut == Cut::kPieces ? context.output(1) : PlacesOfRows(context, where, gradient);
  context.Set(container, GradientOfItems(cut, places, gradient));
  return OkStatus();
}

}  // namespace thaw::impl
