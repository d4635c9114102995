#include "api/tensorflow/shape_function.h"

#include "api/tensorflow/attrs.h"
#include "api/tensorflow/entry_points.h"

struct TF_ShapeInferenceContext {
  ShapeContext& shapes;
};
struct TF_ShapeHandle {
  PartialShape shape;
};
struct TF_DimensionHandle {
  int64_t size = kUnknown;
};

Status thaw::impl::tf::CallShapeFunction(CShapeFunction function, ShapeContext& context) {
  TF_ShapeInferenceContext wrapped{context};
  TF_Status status;
  function(&wrapped, &status);
  return ToStatus(status);
}

namespace {

PartialShape& ShapeIn(TF_ShapeHandle* handle) { return Deref(handle, "the shape handle").shape; }
ShapeContext& ShapesIn(TF_ShapeInferenceContext* context) {
  return Deref(context, "the context").shapes;
}

}  // namespace

TF_ShapeHandle* TF_NewShapeHandle(void) { return new TF_ShapeHandle; }
void TF_DeleteShapeHandle(TF_ShapeHandle* handle) { delete handle; }
TF_DimensionHandle* TF_NewDimensionHandle(void) { return new TF_DimensionHandle; }
void TF_DeleteDimensionHandle(TF_DimensionHandle* handle) { delete handle; }
int64_t TF_DimensionHandleValue(TF_DimensionHandle* handle) {
  return handle ? handle->size : kUnknown;
}
int TF_DimensionHandleValueKnown(TF_DimensionHandle* handle) {
  return TF_DimensionHandleValue(handle) != kUnknown;
}

int64_t TF_ShapeInferenceContextNumInputs(TF_ShapeInferenceContext* context) {
  return context ? context->shapes.num_inputs() : 0;
}

void TF_ShapeInferenceContextGetInput(TF_ShapeInferenceContext* context, int index,
                                      TF_ShapeHandle* handle, TF_Status* status) {
  Report(status, [&] {
    Require(index >= 0 && index < ShapesIn(context).num_inputs(), "the op has no input ", index);
    ShapeIn(handle) = context->shapes.input(index);
  });
}

void TF_ShapeInferenceContextSetOutput(TF_ShapeInferenceContext* context, int index,
                                       TF_ShapeHandle* handle, TF_Status* status) {
  Report(status, [&] {
    Require(index >= 0 && index < ShapesIn(context).num_outputs(), "the op has no output ", index);
    context->shapes.Set(index, ShapeIn(handle));
  });
}

void TF_ShapeInferenceContextSetUnknownShape(TF_ShapeInferenceContext* context, TF_Status* status) {
  Report(status, [&] { std::ranges::fill(ShapesIn(context).outputs(), TensorFacts()); });
}

void TF_ShapeInferenceContext_GetAttrType(TF_ShapeInferenceContext* context, const char* name,
                                          TF_DataType* value, TF_Status* status) {
  Report(status, [&] { CopyOne<DType>(FindAttr(ShapesIn(context).attrs(), name), value); });
}

TF_ShapeHandle* TF_ShapeInferenceContextScalar(TF_ShapeInferenceContext* /*context*/) {
  return new TF_ShapeHandle{PartialShape::Scalar()};
}

TF_ShapeHandle* TF_ShapeInferenceContextVectorFromSize(TF_ShapeInferenceContext* /*context*/,
                                                       size_t size) {
  return new TF_ShapeHandle{Shape{std::max(static_cast<int64_t>(size), kUnknown)}};
}

int64_t TF_ShapeInferenceContextRank(TF_ShapeInferenceContext* /*context*/,
                                     TF_ShapeHandle* handle) {
  return handle ? handle->shape.rank() : -1;
}
int TF_ShapeInferenceContextRankKnown(TF_ShapeInferenceContext* /*context*/,
                                      TF_ShapeHandle* handle) {
  return handle && handle->shape.has_rank();
}

void TF_ShapeInferenceContextWithRank(TF_ShapeInferenceContext* /*context*/, TF_ShapeHandle* handle,
                                      int64_t rank, TF_ShapeHandle* result, TF_Status* status) {
  Report(status, [&] {
    constexpr int kLargestRank = 254;
    const PartialShape shape = ShapeIn(handle);
    Require(rank >= 0 && rank <= kLargestRank && (!shape.has_rank() || shape.rank() == rank),
            "the shape ", shape, " must have rank ", rank);
    ShapeIn(result) = shape.has_rank() ? shape : PartialShape::OfRank(static_cast<int>(rank));
  });
}

void TF_ShapeInferenceContextWithRankAtLeast(TF_ShapeInferenceContext* /*context*/,
                                             TF_ShapeHandle* handle, int64_t rank,
                                             TF_ShapeHandle* result, TF_Status* status) {
  Report(status, [&] {
    const PartialShape shape = ShapeIn(handle);
    Require(!shape.has_rank() || shape.rank() >= rank, "the shape ", shape,
            " must have at least rank ", rank);
    ShapeIn(result) = shape;
  });
}

void TF_ShapeInferenceContextWithRankAtMost(TF_ShapeInferenceContext* /*context*/,
                                            TF_ShapeHandle* handle, int64_t rank,
                                            TF_ShapeHandle* result, TF_Status* status) {
  Report(status, [&] {
    const PartialShape shape = ShapeIn(handle);
    Require(shape.rank() <= rank, "the shape ", shape, " must have at most rank ", rank);
    ShapeIn(result) = shape;
  });
}

void TF_ShapeInferenceContextDim(TF_ShapeInferenceContext* /*context*/, TF_ShapeHandle* handle,
                                 int64_t axis, TF_DimensionHandle* result) {
  if (result != nullptr)
    result->size = handle ? handle->shape.dim(static_cast<int>(axis)) : kUnknown;
}

void TF_ShapeInferenceContextSubshape(TF_ShapeInferenceContext* /*context*/, TF_ShapeHandle* handle,
                                      int64_t start, int64_t end, TF_ShapeHandle* result,
                                      TF_Status* status) {
  Report(status, [&] {
    const PartialShape shape = ShapeIn(handle);
    ShapeIn(result) = {};
    if (!shape.has_rank()) return;
    const int64_t rank = shape.rank();
    const int64_t first = start < 0 ? start + rank : std::min(start, rank);
    const int64_t last = end < 0 ? end + rank : std::min(end, rank);
    Require(first >= 0 && first <= last, "the shape ", shape, " has no axes from ", start, " to ",
            end);
    result->shape = shape.dims().Slice(static_cast<int>(first), static_cast<int>(last));
  });
}

void TF_ShapeInferenceContextConcatenateShapes(TF_ShapeInferenceContext* /*context*/,
                                               TF_ShapeHandle* first, TF_ShapeHandle* second,
                                               TF_ShapeHandle* result, TF_Status* status) {
  Report(status, [&] { ShapeIn(result) = ConcatShapes(ShapeIn(first), ShapeIn(second)); });
}
