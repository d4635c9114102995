#include "core/widening.h"

#include <utility>

#include "core/convert.h"

namespace thaw::impl {
namespace {

// Handles, which stand in for a `ref` argument, pass as they are.
Tensor ConvertData(Tensor tensor, DType dtype) {
  if (tensor.dtype() == dtype || !kPlain.contains(tensor.dtype())) return tensor;
  return Convert(tensor, dtype);
}

class WidenedKernel final : public Kernel {
 public:
  WidenedKernel(std::unique_ptr<Kernel> inner, Attrs wide_attrs)
      : inner_(std::move(inner)), wide_attrs_(std::move(wide_attrs)) {}

  Status Prepare(PrepareContext& context) override {
    // Not BindCall: the schema need not allow the wider type.
    call_ = {.op = context.call().op, .name = context.call().name, .attrs = wide_attrs_};
    THAW_ASSIGN_OR_RETURN(call_.input_types, ArgTypes(call_.op->inputs, call_.attrs));
    THAW_ASSIGN_OR_RETURN(call_.output_types, ArgTypes(call_.op->outputs, call_.attrs));
    constants_.resize(call_.input_types.size());
    std::vector<const Tensor*> known(constants_.size());
    for (int i = 0; i < std::ssize(known); ++i) {
      if (context.constant(i) == nullptr) continue;
      constants_[i] = ConvertData(*context.constant(i), call_.input_types[i]);
      known[i] = &constants_[i];
    }
    PrepareContext wide(call_, context.device(), context.state(), std::move(known));
    return inner_->Prepare(wide);
  }

  Status Run(KernelContext& context) const override {
    std::vector<Tensor> inputs = constants_;
    for (int i = 0; i < context.num_inputs(); ++i) {
      if (!inputs[i].has_value()) inputs[i] = ConvertData(context.input(i), call_.input_types[i]);
    }
    THAW_ASSIGN_OR_RETURN(
        std::vector<Tensor> outputs,
        RunKernel(*inner_, call_, context.device(), context.state(), std::move(inputs)));
    for (int i = 0; i < context.num_outputs(); ++i) {
      context.SetOutput(i, ConvertData(std::move(outputs[i]), context.output_type(i)));
    }
    return OkStatus();
  }

 private:
  std::unique_ptr<Kernel> inner_;
  Attrs wide_attrs_;
  OpCall call_;
  std::vector<Tensor> constants_;
};

}  // namespace

DType WidenHalves(DType dtype) { return kHalves.contains(dtype) ? DType::kFloat : dtype; }

DType WidenNarrow(DType dtype) {
  if (dtype == DType::kUint32) return DType::kInt64;
  if (kQuantized.contains(dtype) || (kIntegers.contains(dtype) && SizeOf(dtype) < 4)) {
    return DType::kInt32;
  }
  return WidenHalves(dtype);
}

DType WidenToInt64(DType dtype) {
  return (kIntegers | kQuantized).contains(dtype) ? DType::kInt64 : WidenHalves(dtype);
}

std::unique_ptr<Kernel> WidenKernel(std::unique_ptr<Kernel> kernel, const OpCall& call,
                                    const std::vector<Widening>& widenings) {
  std::optional<Attrs> wide_attrs;
  for (const auto& [type_attr, rule] : widenings) {
    const DType dtype = call.attrs.Type(type_attr);
    if (rule(dtype) == dtype) continue;
    if (!wide_attrs) wide_attrs = call.attrs;
    wide_attrs->Set(type_attr, Attr::Of(rule(dtype)));
  }
  if (!wide_attrs) return kernel;
  return std::make_unique<WidenedKernel>(std::move(kernel), *std::move(wide_attrs));
}

}  // namespace thaw::impl
