// kernels.h: registers a kernel, and runs it.
#include "api/tensorflow/kernel.h"

#include <future>

#include "api/tensorflow/entry_points.h"
#include "api/tensorflow/library.h"

struct TF_AsyncOpKernelDoneCallback {
  std::promise<void> done;
};

struct TF_KernelBuilder {
  struct Functions {
    void* (*create)(TF_OpKernelConstruction*) = nullptr;
    void (*compute)(void*, TF_OpKernelContext*) = nullptr;
    void (*compute_async)(void*, TF_OpKernelContext*, TF_AsyncOpKernelDoneCallback*) = nullptr;
    void (*destroy)(void*) = nullptr;
  };

  KernelDef def;
  Functions functions;
  // It has a label, or is for a dtype or a device on which thaw cannot run it.
  bool is_never_chosen = false;
};

namespace {

// What `create` returned for one node.
struct KernelInstance {
  KernelInstance(const TF_KernelBuilder::Functions& functions, const OpCall& call)
      : destroy(functions.destroy) {
    TF_OpKernelConstruction construction{call};
    if (functions.create != nullptr) data = functions.create(&construction);
    failure = construction.failure;
  }
  KernelInstance(const KernelInstance&) = delete;
  ~KernelInstance() {
    if (destroy != nullptr) destroy(data);
  }

  void (*destroy)(void*);
  void* data = nullptr;
  Status failure;
};

class CKernel final : public Kernel {
 public:
  explicit CKernel(TF_KernelBuilder::Functions functions) : functions_(functions) {}

  Status Prepare(PrepareContext& context) override {
    const OpCall& call = context.call();
    // The state of a node is the same in every plan.
    instance_ = call.op->Is(kStateful)
                    ? context.state().FindOrCreate<KernelInstance>(call.name, functions_, call)
                    : std::make_shared<KernelInstance>(functions_, call);
    return instance_->failure;
  }

  Status Run(KernelContext& context) const override {
    TF_OpKernelContext wrapped{context};
    wrapped.outputs.resize(context.num_outputs());
    if (functions_.compute != nullptr) {
      functions_.compute(instance_->data, &wrapped);
    } else {
      auto* callback = new TF_AsyncOpKernelDoneCallback;
      const std::future<void> done = callback->done.get_future();
      functions_.compute_async(instance_->data, &wrapped, callback);
      done.wait();
    }
    THAW_RETURN_IF_ERROR(wrapped.failure);
    for (int i = 0; i < context.num_outputs(); ++i) {
      if (wrapped.outputs[i]) context.SetOutput(i, Unwrap(&*wrapped.outputs[i], Hold::kShared));
    }
    return OkStatus();
  }

 private:
  TF_KernelBuilder::Functions functions_;
  std::shared_ptr<KernelInstance> instance_;
};

TF_KernelBuilder* NewKernelBuilder(const char* op, const char* device,
                                   TF_KernelBuilder::Functions functions) {
  // "DEFAULT" stands for any device that has no kernel of its own.
  const bool runs_on_host =
      device != nullptr && (device == kCpu || device == std::string_view("DEFAULT"));
  const int priority = runs_on_host && device != kCpu ? -1 : 0;
  return new TF_KernelBuilder{{.op = op ? op : "", .priority = priority}, functions, !runs_on_host};
}

}  // namespace

TF_KernelBuilder* TF_NewKernelBuilder(const char* op_name, const char* device,
                                      void* (*create)(TF_OpKernelConstruction*),
                                      void (*compute)(void*, TF_OpKernelContext*),
                                      void (*destroy)(void*)) {
  return NewKernelBuilder(op_name, device, {create, compute, nullptr, destroy});
}

TF_KernelBuilder* TF_NewAsyncKernelBuilder(const char* op_name, const char* device,
                                           void* (*create)(TF_OpKernelConstruction*),
                                           void (*compute)(void*, TF_OpKernelContext*,
                                                           TF_AsyncOpKernelDoneCallback*),
                                           void (*destroy)(void*)) {
  return NewKernelBuilder(op_name, device, {create, nullptr, compute, destroy});
}

void TF_RunAsyncOpKernelDoneCallback(TF_AsyncOpKernelDoneCallback* callback) {
  if (callback != nullptr) callback->done.set_value();
  delete callback;
}

void TF_DeleteKernelBuilder(TF_KernelBuilder* builder) { delete builder; }

void TF_KernelBuilder_TypeConstraint(TF_KernelBuilder* builder, const char* attr_name,
                                     TF_DataType dtype, TF_Status* status) {
  Report(status, [&] {
    const DType known = DTypeFromNumber(dtype);
    Deref(builder, "the builder")
        .def.constraints.push_back({std::string(Text(attr_name, "the name")), known});
    builder->is_never_chosen |= known == DType::kInvalid;
  });
}

void TF_KernelBuilder_HostMemory(TF_KernelBuilder* builder, const char* arg_name) {
  if (builder && arg_name) builder->def.host_memory.emplace_back(arg_name);
}

void TF_KernelBuilder_Priority(TF_KernelBuilder* builder, int32_t priority) {
  if (builder) builder->def.priority = priority;
}

void TF_KernelBuilder_Label(TF_KernelBuilder* builder, const char* label) {
  if (builder && label) builder->is_never_chosen |= *label != '\0';
}

void TF_RegisterKernelBuilder(const char* /*kernel_name*/, TF_KernelBuilder* builder,
                              TF_Status* status) {
  const std::unique_ptr<TF_KernelBuilder> owned(builder);
  Report(status, [&] {
    const TF_KernelBuilder::Functions functions = Deref(builder, "the builder").functions;
    KernelDef& def = builder->def;
    Require(functions.compute || functions.compute_async, "the kernel of ", def.op,
            " has no compute function");
    if (builder->is_never_chosen) return;
    std::string identity =
        Cat(def.op, ",", def.priority, ",", reinterpret_cast<uintptr_t>(functions.compute), ",",
            reinterpret_cast<uintptr_t>(functions.compute_async));
    for (const auto& [attr, allowed] : def.constraints) identity += Cat(attr, allowed);
    def.factory = [functions] { return std::make_unique<CKernel>(functions); };
    RegisterKernel(std::move(def), identity);
  });
}
