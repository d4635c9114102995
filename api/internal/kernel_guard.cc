#include "api/internal/kernel_guard.h"

#include <cxxabi.h>

#include <utility>

#include "core/foreign_kernel.h"
#include "core/shape_context.h"

namespace thaw::impl {
namespace {

thread_local std::optional<uint8_t> poison_byte;

// What the shape function says of the outputs, when it knows all about the inputs.
StatusOr<std::vector<TensorFacts>> ForecastOutputs(const KernelContext& context) {
  const OpCall& call = context.call();
  if (call.op->shape_function == nullptr) return std::vector<TensorFacts>(context.num_outputs());
  std::vector<TensorFacts> inputs(context.num_inputs());
  for (int i = 0; i < context.num_inputs(); ++i) {
    const Tensor& input = context.input(i);
    if (kHandles.contains(input.dtype())) continue;
    inputs[i].shape = input.shape();
    if (input.device() == nullptr) inputs[i].value = input;
  }
  ShapeContext shapes(call, std::move(inputs));
  THAW_RETURN_IF_ERROR(call.op->shape_function(shapes));
  return std::move(shapes.outputs());
}

class GuardedKernel final : public ForeignKernel {
 public:
  GuardedKernel(KernelFactory factory, const std::string& source, bool is_replayable)
      : factory_(std::move(factory)),
        who_(Cat("the kernel from ", source)),
        is_replayable_(is_replayable) {}

  bool is_replayable() const override { return is_replayable_; }

  Status Prepare(PrepareContext& context) override {
    return CallForeign(who_, [&] {
      kernel_ = factory_();
      return kernel_->Prepare(context);
    });
  }

  Status Run(KernelContext& context) const override {
    THAW_ASSIGN_OR_RETURN(const std::vector<TensorFacts> forecast, ForecastOutputs(context));
    std::vector<const Tensor*> outputs(context.num_outputs());
    for (int i = 0; i < context.num_outputs(); ++i) outputs[i] = &context.SetOutput(i, Tensor());
    THAW_RETURN_IF_ERROR(CallForeign(who_, [&] { return kernel_->Run(context); }));
    for (int i = 0; i < context.num_outputs(); ++i) {
      THAW_RETURN_IF_ERROR(CheckOutput(context.call(), i, *outputs[i], forecast[i].shape));
    }
    return OkStatus();
  }

 private:
  Status CheckOutput(const OpCall& call, int index, const Tensor& output,
                     const PartialShape& shape) const {
    const auto name = [&] {
      return Cat("output ", index, " ('", call.output_arg(index).name, "')");
    };
    if (!output.has_value()) return Internal(who_, " did not set ", name());
    if (kHandles.contains(output.dtype()) && call.output_arg(index).is_ref) return OkStatus();
    if (output.dtype() != call.output_types[index]) {
      return Internal(who_, " set ", name(), " to ", output, ", but the op's schema says ",
                      call.output_types[index]);
    }
    if (!kHandles.contains(output.dtype()) && !shape.IsCompatibleWith(output.shape())) {
      return Internal(who_, " set ", name(), " to ", output, ", but the op's shape function says ",
                      shape);
    }
    return OkStatus();
  }

  KernelFactory factory_;
  std::string who_;
  bool is_replayable_;
  std::unique_ptr<Kernel> kernel_;
};

}  // namespace

KernelFactory GuardKernels(KernelFactory factory, std::string source, bool is_replayable) {
  return [factory = std::move(factory), source = std::move(source), is_replayable] {
    return std::make_unique<GuardedKernel>(factory, source, is_replayable);
  };
}

Status CallForeign(std::string_view who, absl::FunctionRef<Status()> body) {
  try {
    return body();
  } catch (const StatusError&) {
    return CurrentExceptionStatus();
  } catch (const std::bad_alloc&) {
    return CurrentExceptionStatus();
  } catch (const std::exception& error) {
    return Internal(who, " threw an exception: ", error.what());
  } catch (const abi::__forced_unwind&) {
    throw;  // The thread is being ended, as Python ends its daemons.
  } catch (...) {
    return Internal(who, " threw an exception that is no std::exception");
  }
}

PoisonScope::PoisonScope(uint8_t byte) : outer_(std::exchange(poison_byte, byte)) {}
PoisonScope::~PoisonScope() { poison_byte = outer_; }

void Poison(Tensor& fresh) {
  if (!poison_byte || !kPlain.contains(fresh.dtype()) || fresh.size() == 0) return;
  const std::vector<uint8_t> bytes(fresh.bytes(),
                                   fresh.dtype() == DType::kBool ? *poison_byte & 1 : *poison_byte);
  CopyElements(Tensor::Borrow(fresh.dtype(), fresh.shape(), bytes.data()), 0, fresh, 0,
               fresh.size());
}

}  // namespace thaw::impl
