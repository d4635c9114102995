#include "kernels/product/product_tail.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "kernels/array/strided_view.h"
#include "kernels/product/activation_curve.h"

namespace thaw::impl {
namespace {

using Curve = Activation::Curve;

constexpr int kFirstTailInput = 2;

std::optional<Activation> ActivationNamed(std::string_view name, float alpha) {
  if (name.empty()) return Activation();
  if (name == "Relu") return Activation{.low = 0};
  if (name == "Relu6") return Activation{.low = 0, .high = 6};
  if (name == "LeakyRelu") return Activation{Curve::kLeakyRelu, alpha};
  if (name == "Elu") return Activation{Curve::kElu};
  if (name == "Tanh") return Activation{Curve::kTanh};
  if (name == "Sigmoid") return Activation{Curve::kSigmoid};
  if (name == "GeluExact") return Activation{Curve::kGelu};
  if (name == "GeluApproximate") return Activation{Curve::kTanhGelu};
  return std::nullopt;
}

void ActivateInPlace(const Activation& activation, Tensor& tensor) {
  if (tensor.dtype() == DType::kFloat) {
    return ApplyEpilogue({.activation = activation}, tensor.data<float>(), tensor.data<float>(),
                         tensor.size());
  }
  for (double& x : tensor.values<double>()) x = Activated(activation, x);
}

// The inputs after the product's are the scale, the offset, the mean and the variance.
Status NormalizeChannels(const KernelContext& context, double epsilon, Tensor& product) {
  const int64_t channels = product.shape().back();
  return Dispatch<kWideFloats>(product.dtype(), [&]<typename T>() {
    for (int64_t c = 0; c < channels; ++c) {
      const auto arg = [&](int index) { return RealAt(context.input(kFirstTailInput + index), c); };
      const double factor = arg(0) / std::sqrt(arg(3) + epsilon);
      const double shift = arg(1) - arg(2) * factor;
      for (int64_t i = c; i < product.size(); i += channels) {
        product.data<T>()[i] = static_cast<T>(product.data<T>()[i] * factor + shift);
      }
    }
  });
}

// Whether broadcasting `addend` to the product would give one value for each channel.
bool IsPerChannel(const Tensor& addend, const Shape& shape, bool channels_first) {
  const int axis = addend.rank() - (channels_first ? shape.rank() - 1 : 1);
  return addend.size() == shape.back() && addend.size() > 0 && addend.rank() <= shape.rank() &&
         axis >= 0 && addend.dim(axis) == shape.back();
}

}  // namespace

Status AddBroadcasting(const Tensor& addend, Tensor& sum, ThreadPool& pool) {
  THAW_ASSIGN_OR_RETURN(const Shape shape, BroadcastShapes(sum.shape(), addend.shape()));
  THAW_ASSIGN_OR_RETURN(const StridedView x_view, StridedView::Broadcast(sum.shape(), shape));
  THAW_ASSIGN_OR_RETURN(const StridedView y_view, StridedView::Broadcast(addend.shape(), shape));
  sum = ReadView(sum, x_view, pool);
  const Tensor terms = ReadView(addend, y_view, pool);
  return Dispatch<kWideFloats>(sum.dtype(), [&]<typename T>() {
    std::ranges::transform(sum.values<T>(), terms.values<T>(), sum.data<T>(), std::plus());
  });
}

StatusOr<ProductTail> ProductTail::Parse(const OpCall& call) {
  ProductTail tail;
  tail.is_fused_ = call.attrs.Has("fused_ops") || call.attrs.Has("curve");
  if (call.attrs.Has("fused_ops")) {
    THAW_RETURN_IF_ERROR(tail.ParseFusedOps(call));
  } else if (call.attrs.Has("curve")) {
    tail.broadcasts_ = call.attrs.Bool("broadcasts");
    tail.activation_ = ActivationNamed(call.attrs.String("curve"), call.attrs.Float("alpha"))
                           .value_or(Activation());
    if (const std::vector<float>& clamp = call.attrs.Floats("clamp"); !clamp.empty()) {
      THAW_REQUIRE(clamp.size() == 2, "clamp must have two entries, but is ", clamp);
      tail.activation_.low = clamp[0];
      tail.activation_.high = clamp[1];
    }
  }
  return tail;
}

Status ProductTail::ParseFusedOps(const OpCall& call) {
  const std::vector<std::string>& ops = call.attrs.Strings("fused_ops");
  THAW_REQUIRE(!ops.empty(), "fused_ops is empty");
  size_t next = 0;
  const auto take = [&](std::string_view op) {
    const bool found = next < ops.size() && ops[next] == op;
    next += found ? 1 : 0;
    return found;
  };
  if (take("BiasAdd")) {
    lead_ = Lead::kBiasAdd;
    first_addend_ += 1;
  } else if (take("FusedBatchNorm")) {
    lead_ = Lead::kBatchNorm;
    first_addend_ += 4;
    epsilon_ = call.attrs.Float("epsilon");
  }
  const int inputs = first_addend_ + (take("Add") ? 1 : 0);
  const std::optional<Activation> activation = ActivationNamed(
      next < ops.size() ? std::string_view(ops[next]) : "", call.attrs.Float("leakyrelu_alpha"));
  if (!activation || next + 1 < ops.size()) return Unimplemented("the fusion of ", ops);
  activation_ = *activation;
  THAW_REQUIRE(std::ssize(call.input_types) == inputs, "the fusion of ", ops, " takes ",
               Count(inputs, "input"), ", not ", call.input_types.size());
  return OkStatus();
}

Status ProductTail::InferShape(ShapeContext& context, PartialShape product) {
  const int inputs = context.attrs().Has("curve") ? context.num_inputs() : 0;
  for (int i = kFirstTailInput; i < inputs; ++i) {
    THAW_ASSIGN_OR_RETURN(product, BroadcastPartialShapes(product, context.input(i)));
  }
  context.Set(0, std::move(product));
  return OkStatus();
}

Status ProductTail::Run(KernelContext& context, const Shape& shape,
                        const WindowAttrs* channels_first, Product product) const {
  THAW_RETURN_IF_ERROR(CheckArgs(context, shape));
  if (TryEpilogue(context, shape, channels_first, product)) return OkStatus();
  return RunStepByStep(context, shape, channels_first, product);
}

Status ProductTail::CheckArgs(const KernelContext& context, const Shape& shape) const {
  for (int i = first_addend_; !broadcasts_ && i < context.num_inputs(); ++i) {
    THAW_REQUIRE(context.input(i).shape() == shape, "the terms must have the same shape, but have ",
                 shape, " and ", context.input(i).shape());
  }
  if (lead_ == Lead::kNothing) return OkStatus();
  for (int i = kFirstTailInput; i < context.num_inputs(); ++i) {
    const Tensor& arg = context.input(i);
    if (i < first_addend_) {
      THAW_REQUIRE(arg.rank() == 1 && arg.size() == shape.back(), "input ", i,
                   " must be a vector of ", shape.back(), " channels, but has shape ", arg.shape());
    } else {
      THAW_REQUIRE(arg.rank() == shape.rank() && arg.size() == shape.num_elements(), "input ", i,
                   " must have the shape of the product, but has ", arg.shape());
    }
  }
  return OkStatus();
}

bool ProductTail::TryEpilogue(KernelContext& context, const Shape& shape,
                              const WindowAttrs* channels_first, Product product) const {
  const DType dtype = context.output_type(0);
  if (lead_ == Lead::kBatchNorm || (dtype != DType::kFloat && is_fused_)) return false;
  Epilogue epilogue = {.activation = activation_};
  Tensor transposed;
  int residual = -1;
  for (int i = kFirstTailInput; i < context.num_inputs(); ++i) {
    const Tensor* addend = &context.input(i);
    if (epilogue.bias == nullptr &&
        (i < first_addend_ || IsPerChannel(*addend, shape, channels_first != nullptr))) {
      epilogue.bias = addend->data<float>();
      continue;
    }
    if (residual >= 0 || addend->rank() != shape.rank()) return false;
    if (channels_first != nullptr) {
      transposed = channels_first->ToChannelsLast(*addend, context.pool());
      addend = &transposed;
    }
    if (addend->shape() != shape) return false;
    epilogue.residual = addend->data<float>();
    residual = i;
  }

  if (channels_first != nullptr) {
    Tensor result(dtype, shape);
    product(epilogue, result);
    context.SetOutput(0, channels_first->FromChannelsLast(result, context.pool()));
    return true;
  }
  // Overwriting the residual saves a trip to memory, unless it is also another input.
  bool reuses = residual >= 0;
  for (int i = 0; reuses && i < context.num_inputs(); ++i) {
    reuses = i == residual || context.input(i).data<float>() != epilogue.residual;
  }
  product(epilogue,
          reuses ? context.AllocateOrReuse(0, shape, {residual}) : context.Allocate(0, shape));
  return true;
}

Status ProductTail::RunStepByStep(KernelContext& context, const Shape& shape,
                                  const WindowAttrs* channels_first, Product product) const {
  Tensor result(context.output_type(0), shape);
  product({}, result);
  if (lead_ == Lead::kBiasAdd) {
    THAW_RETURN_IF_ERROR(AddBroadcasting(context.input(kFirstTailInput), result, context.pool()));
  }
  if (lead_ == Lead::kBatchNorm) THAW_RETURN_IF_ERROR(NormalizeChannels(context, epsilon_, result));
  if (channels_first != nullptr) result = channels_first->FromChannelsLast(result, context.pool());
  for (int i = first_addend_; i < context.num_inputs(); ++i) {
    THAW_RETURN_IF_ERROR(AddBroadcasting(context.input(i), result, context.pool()));
  }
  ActivateInPlace(activation_, result);
  context.SetOutput(0, std::move(result));
  return OkStatus();
}

}  // namespace thaw::impl
