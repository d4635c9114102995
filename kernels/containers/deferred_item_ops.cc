// The ops with which a loop puts off computing the items of a list. It sets their operands in a
// second list instead, and the items are made afterwards, from all the operands at once.
#include <algorithm>
#include <vector>

#include "core/op.h"
#include "kernels/containers/items.h"
#include "kernels/containers/ops.h"
#include "kernels/containers/tensor_list.h"

namespace thaw::impl {
namespace {

constexpr std::string_view kOperandType = "element_dtype: {float} = float";

Status UnsetListLike(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const TensorList* list, InputList(context));
  auto operands = std::make_shared<TensorList>();
  operands->dtype = DType::kFloat;
  context.SetOutput(0, Tensor::Handle(DType::kVariant, operands));
  return operands->Resize(list->size());
}

class JoinOperands final : public Kernel {
 public:
  Status Prepare(PrepareContext& context) override {
    columns_ = context.attrs().Int("columns");
    return OkStatus();
  }

  Status Run(KernelContext& context) const override {
    THAW_ASSIGN_OR_RETURN(const TensorList* list, InputList(context));
    THAW_RETURN_IF_ERROR(list->CheckHolds(DType::kFloat));
    std::vector<Tensor> operands;
    operands.reserve(list->size());
    int64_t rows = 0;
    for (const Tensor& item : list->items) {
      if (!item.has_value()) continue;
      THAW_REQUIRE(item.rank() == 2 && item.dim(1) == columns_, "cannot multiply ", item.shape(),
                   " by a matrix of ", Count(columns_, "row"));
      rows += item.dim(0);
      operands.push_back(item);
    }
    JoinItems(operands, context.Allocate(0, {rows, columns_}));
    return OkStatus();
  }

 private:
  int64_t columns_ = 0;
};

Status JoinedOperandsShape(ShapeContext& context) {
  context.Set(0, {kUnknown, context.attrs().Int("columns")});
  return OkStatus();
}

Status SetDeferredItems(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const TensorList* operands, context.object<TensorList>(1, "a list"));
  const Tensor& results = context.input(2);
  THAW_REQUIRE(results.rank() == 2, "the results must have rank 2, but are ", results);
  THAW_ASSIGN_OR_RETURN(TensorList * list, ChangedList(context));
  if (operands->size() > list->size()) THAW_RETURN_IF_ERROR(list->Resize(operands->size()));
  const int64_t columns = results.dim(1);
  for (int64_t i = 0, row = 0; i < operands->size(); ++i) {
    const Tensor& operand = operands->items[i];
    if (operand.rank() != 2) continue;
    THAW_RETURN_IF_ERROR(list->Set(i, results.View(row * columns, {operand.dim(0), columns})));
    row += operand.dim(0);
  }
  return OkStatus();
}

Status StackIfAlike(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const TensorList* list, InputList(context));
  const auto is_like_first = [&](const Tensor& item) {
    return item.dtype() == DType::kFloat && item.shape() == list->items[0].shape();
  };
  if (list->size() > 0 && std::ranges::all_of(list->items, is_like_first)) {
    return StackItems(context, list->items, list->items[0].shape());
  }
  context.Allocate(0, {0});
  return OkStatus();
}

}  // namespace

void RegisterDeferredItemOps(Registry& registry) {
  // As many places as `list` has, for matrices of any shape.
  registry.Op("_OperandList(list: variant) -> (operands: variant)")
      .Attrs(kOperandType)
      .Shape(ScalarShapes)
      .Kernel(UnsetListLike);
  // The rows of the operands that are set.
  registry.Op("_JoinOperands(operands: variant) -> (rows: element_dtype)")
      .Attrs(kOperandType)
      .Attrs("columns: int >= 1")
      .Shape(JoinedOperandsShape)
      .Kernel<JoinOperands>();
  // Sets the item of each such operand to the same rows of `results`.
  registry
      .Op("_SetDeferredItems(list: variant, operands: variant, results: element_dtype)"
          " -> (set: variant)")
      .Attrs(kOperandType)
      .Shape(ScalarShapes)
      .Kernel(SetDeferredItems);
  // The items along a new first axis, or an empty vector unless all are floats of one shape.
  registry.Op("_StackIfAlike(list: variant) -> (items: element_dtype)")
      .Attrs(kOperandType)
      .Shape(UnknownShapes)
      .Kernel(StackIfAlike);
}

}  // namespace thaw::impl
