// The size of the opaque buffer, and its conversion to and from lists of matrices and biases.
#include <limits>
#include <vector>

#include "kernels/cudnn_rnn/ops.h"
#include "kernels/cudnn_rnn/options.h"

namespace thaw::impl {
namespace {

constexpr std::string_view kSizeInputs = "num_layers: int32, num_units: int32, input_size: int32";
constexpr int kSizeInputCount = 3;

StatusOr<RnnLayout> LayoutFromInputs(const KernelContext& context) {
  for (int i = 0; i < kSizeInputCount; ++i) {
    THAW_REQUIRE(context.input(i).size() == 1, "'", context.call().input_arg(i).name,
                 "' must be a scalar, but has shape ", context.input(i).shape());
  }
  return RnnOptions::Of(context.attrs())
      .Layout(IntAt(context.input(0)), IntAt(context.input(1)), IntAt(context.input(2)));
}

// Fails where a size is not known.
StatusOr<RnnLayout> LayoutFromInputs(const ShapeContext& context) {
  return RnnOptions::Of(context.attrs())
      .Layout(context.SizeFromInput(0), context.SizeFromInput(1), context.SizeFromInput(2));
}

// The matrices and then the biases, where the op's two lists are as long as they must be.
StatusOr<std::vector<RnnBlock>> CanonicalBlocks(const RnnLayout& layout, ArgRange weights,
                                                ArgRange biases) {
  THAW_REQUIRE(weights.count == layout.matrix_count() && biases.count == layout.bias_count(),
               "a network of ", Count(layout.layers, "layer"), " in ",
               Count(layout.directions, "direction"), " has ", layout.matrix_count(),
               " weights and ", layout.bias_count(), " biases, not ", weights.count, " and ",
               biases.count);
  std::vector<RnnBlock> blocks = layout.CanonicalMatrices();
  for (const RnnBlock& bias : layout.CanonicalBiases()) blocks.push_back(bias);
  return blocks;
}

StatusOr<std::vector<RnnBlock>> OutputBlocks(const RnnLayout& layout, const OpCall& call) {
  return CanonicalBlocks(layout, call.output_range("weights"), call.output_range("biases"));
}

Shape CanonicalShape(const RnnBlock& block, bool is_matrix) {
  return is_matrix ? Shape{block.rows, block.columns} : Shape{block.rows};
}

Status ParamsSize(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const RnnLayout layout, LayoutFromInputs(context));
  const DType dtype = context.output_type(0);
  THAW_REQUIRE(dtype == DType::kInt64 || layout.size() <= std::numeric_limits<int32_t>::max(),
               "the size ", layout.size(), " does not fit in int32; set S to int64");
  context.SetOutput(0, FromDims({layout.size()}, dtype));
  return OkStatus();
}

Status ParamsSizeShape(ShapeContext& context) {
  context.Set(0, {1});
  return OkStatus();
}

Status CanonicalToParams(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const RnnLayout layout, LayoutFromInputs(context));
  const ArgRange weights = context.call().input_range("weights");
  THAW_ASSIGN_OR_RETURN(const std::vector<RnnBlock> blocks,
                        CanonicalBlocks(layout, weights, context.call().input_range("biases")));
  for (int i = 0; i < std::ssize(blocks); ++i) {
    const Tensor& part = context.input(weights.first + i);
    const bool is_matrix = i < weights.count;
    THAW_REQUIRE(part.size() == blocks[i].size(), is_matrix ? "weights[" : "biases[",
                 is_matrix ? i : i - weights.count, "] must have the ", blocks[i].size(),
                 " elements of ", CanonicalShape(blocks[i], is_matrix), ", but has shape ",
                 part.shape());
  }
  Tensor& params = context.Allocate(0, {layout.size()});
  for (int i = 0; i < std::ssize(blocks); ++i) {
    CopyElements(context.input(weights.first + i), 0, params, blocks[i].offset, blocks[i].size());
  }
  return OkStatus();
}

Status CanonicalToParamsShape(ShapeContext& context) {
  const StatusOr<RnnLayout> layout = LayoutFromInputs(context);
  context.Set(0, {layout.ok() ? layout->size() : kUnknown});
  return OkStatus();
}

Status ParamsToCanonical(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const RnnLayout layout, LayoutFromInputs(context));
  THAW_ASSIGN_OR_RETURN(const std::vector<RnnBlock> blocks, OutputBlocks(layout, context.call()));
  const Tensor& params = context.input(kSizeInputCount);
  THAW_RETURN_IF_ERROR(RequireBufferFits(params, layout));
  for (int i = 0; i < context.num_outputs(); ++i) {
    context.SetOutput(
        i, params.View(blocks[i].offset, CanonicalShape(blocks[i], i < layout.matrix_count())));
  }
  return OkStatus();
}

Status ParamsToCanonicalShapes(ShapeContext& context) {
  const int matrices = context.call().output_range("weights").count;
  for (int i = 0; i < context.num_outputs(); ++i) {
    context.Set(i, PartialShape::OfRank(i < matrices ? 2 : 1));
  }
  const StatusOr<RnnLayout> layout = LayoutFromInputs(context);
  if (!layout.ok()) return OkStatus();
  THAW_ASSIGN_OR_RETURN(const std::vector<RnnBlock> blocks, OutputBlocks(*layout, context.call()));
  for (int i = 0; i < context.num_outputs(); ++i) {
    context.Set(i, CanonicalShape(blocks[i], i < matrices));
  }
  return OkStatus();
}

// Each conversion only moves elements, so its gradient is the opposite one.
Status ConvertBack(GradientContext& context, std::string_view opposite) {
  std::vector<Term> inputs(kSizeInputCount);
  for (int i = 0; i < kSizeInputCount; ++i) inputs[i] = context.input(i);
  for (int i = 0; i < context.num_outputs(); ++i) inputs.push_back(context.gradient(i));
  const std::string_view version = context.attrs().Has("num_proj") ? "V2" : "";
  const std::vector<Term> gradients = context.Ops(Cat(opposite, version), inputs, context.attrs());
  for (int i = kSizeInputCount; i < context.num_inputs(); ++i) {
    context.Set(i, context.ReshapeLike(gradients[i - kSizeInputCount], context.input(i)));
  }
  return OkStatus();
}

void RegisterConversions(Registry& registry, std::string_view version, std::string_view lists,
                         std::string_view attrs) {
  DeclareCudnnRnn(registry, Cat("CudnnRNNCanonicalToParams", version, "(", kSizeInputs, ", ", lists,
                                ") -> (params: T)"))
      .Attrs(attrs)
      .Shape(CanonicalToParamsShape)
      .Kernel(CanonicalToParams)
      .Gradient([](GradientContext& c) { return ConvertBack(c, "CudnnRNNParamsToCanonical"); });
  DeclareCudnnRnn(registry, Cat("CudnnRNNParamsToCanonical", version, "(", kSizeInputs,
                                ", params: T) -> (", lists, ")"))
      .Attrs(attrs)
      .Shape(ParamsToCanonicalShapes)
      .Kernel(ParamsToCanonical)
      .Gradient([](GradientContext& c) { return ConvertBack(c, "CudnnRNNCanonicalToParams"); });
}

}  // namespace

void RegisterCudnnRnnBufferOps(Registry& registry) {
  DeclareCudnnRnn(registry, Cat("CudnnRNNParamsSize(", kSizeInputs, ") -> (params_size: S)"))
      .Attrs("S: indices; num_proj: int = 0")
      .Shape(ParamsSizeShape)
      .Kernel(ParamsSize);
  RegisterConversions(registry, "", "weights: num_params * T, biases: num_params * T",
                      "num_params: int >= 1");
  RegisterConversions(
      registry, "V2", "weights: num_params_weights * T, biases: num_params_biases * T",
      "num_params_weights: int >= 1; num_params_biases: int >= 1; num_proj: int = 0");
}

}  // namespace thaw::impl
