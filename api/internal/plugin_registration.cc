// Turns what a plugin registers into an extension.
#include <algorithm>

#include "api/internal/kernel_guard.h"
#include "api/internal/plugin_call.h"
#include "api/internal/plugin_loader.h"
#include "core/signature.h"
#include "kernels/cuda/device/gpu.h"

namespace thaw::impl {
namespace {

std::string_view TextOrNothing(const char* text) { return Trim(text != nullptr ? text : ""); }

// Of `def`, only the fields that are no texts may be used: those are gone.
class PluginKernel final : public Kernel {
 public:
  PluginKernel(const ThawKernelDef& def, std::string who)
      : def_(def), who_(std::move(who)), state_(def.data) {}
  ~PluginKernel() override {
    if (is_prepared_ && def_.destroy != nullptr) def_.destroy(state_);
  }

  Status Prepare(PrepareContext& context) override {
    if (def_.prepare == nullptr) return OkStatus();
    PluginCall call(who_);
    call.prepare = &context;
    Begin(call);
    // The plugin may go on pointing at a constant.
    for (int i = 0; i < std::ssize(context.call().input_types); ++i) {
      if (context.constant(i) != nullptr) call.Keep(*context.constant(i));
    }
    const int code = def_.prepare(&call, def_.data, &state_);
    is_prepared_ = code == THAW_OK;
    kept_ = std::move(call.kept);
    return call.Finish(code);
  }

  Status Run(KernelContext& context) const override {
    PluginCall call(who_);
    call.run = &context;
    call.outputs.resize(context.num_outputs());
    Begin(call);
    return call.Finish(def_.run(&call, state_));
  }

 private:
  void Begin(PluginCall& call) const {
    call.kernel_device = def_.device;
    // Asking for the stream makes its GPU the thread's current one.
    if (def_.device == THAW_DEVICE_CUDA) gpu::Gpu::Of(call).driver().native_stream();
  }

  ThawKernelDef def_;
  std::string who_;
  void* state_;
  bool is_prepared_ = false;
  Keepsakes kept_;
};

Status ParsePluginOp(const ThawOpDef& def, OpSchema& op) {
  // Libraries of ops put their name first, as in "Addons>Gelu", and the notation has no '>'.
  const std::string_view signature = TextOrNothing(def.signature);
  const size_t prefix = signature.substr(0, signature.find('(')).rfind('>') + 1;
  THAW_RETURN_IF_ERROR(ParseSignature(signature.substr(prefix), op));
  op.name.insert(0, signature.substr(0, prefix));
  if (const std::string_view attrs = TextOrNothing(def.attrs); !attrs.empty()) {
    THAW_RETURN_IF_ERROR(WithContext(ParseAttrs(attrs, op), Cat("op ", op.name)));
  }
  THAW_REQUIRE(std::ranges::none_of(op.inputs, &ArgSchema::is_ref) &&
                   std::ranges::none_of(op.outputs, &ArgSchema::is_ref),
               "op ", op.name, ": a plugin cannot take or give a reference");
  if ((def.flags & THAW_OP_STATEFUL) != 0) op.traits = op.traits | kStateful;
  if ((def.flags & THAW_OP_SIDE_EFFECT) != 0) op.traits = op.traits | kSideEffect;
  return OkStatus();
}

void AddPluginOp(PluginCall& call, const ThawOpDef* given) {
  Extension& extension = During(call, call.extension, "add_op", "its registration");
  const ThawOpDef def = ReadSizedStruct(call, given, "ThawOpDef");
  ExtensionOp op;
  ThrowIfFailed(ParsePluginOp(def, op.schema));
  if (def.shape != nullptr) {
    op.shape = [function = def.shape, data = def.data,
                who = Cat("the shape function from ", extension.source)](ShapeContext& context) {
      PluginCall shape_call(who);
      shape_call.shapes = &context;
      return shape_call.Finish(function(&shape_call, data));
    };
  }
  extension.ops.push_back(std::move(op));
}

Status ParseConstraints(std::string_view text, KernelDef& kernel) {
  if (text.empty()) return OkStatus();
  OpSchema parsed;
  THAW_RETURN_IF_ERROR(ParseAttrs(text, parsed));
  for (AttrSchema& attr : parsed.attrs) {
    // "float", "bool" and "string" also name kinds of attribute, but here they are dtypes.
    if (const auto dtype = ParseDType(ToString(attr.kind)); dtype && attr.allowed_strings.empty()) {
      attr = {.name = attr.name, .kind = AttrKind::kType, .allowed_types = *dtype};
    }
    THAW_REQUIRE(attr.kind == AttrKind::kType, "expected dtypes, as in \"", attr.name,
                 ": {float32, int32}\", not \"", text, "\"");
    kernel.constraints.push_back({attr.name, attr.allowed_types});
  }
  return OkStatus();
}

void AddPluginKernel(PluginCall& call, const ThawKernelDef* given) {
  Extension& extension = During(call, call.extension, "add_kernel", "its registration");
  const ThawKernelDef def = ReadSizedStruct(call, given, "ThawKernelDef");
  Demand(call, def.device >= THAW_DEVICE_CPU && def.device <= THAW_DEVICE_SIMULATED_GPU,
         "gave a kernel the device ", def.device);
  ExtensionKernel kernel{
      .def = {.op = std::string(TextOrNothing(def.op)),
              .device = std::string(def.device == THAW_DEVICE_CPU ? kCpu : kGpu),
              .priority = def.priority},
      .gpu = def.device == THAW_DEVICE_SIMULATED_GPU ? GpuKind::kSimulated : GpuKind::kCuda,
      .is_replayable = (def.flags & THAW_KERNEL_REPLAYABLE) != 0};
  ThrowIfFailed(WithContext(ParseConstraints(TextOrNothing(def.dtypes), kernel.def),
                            Cat("a kernel of ", kernel.def.op)));
  for (std::string_view rest = TextOrNothing(def.host_memory); !rest.empty();) {
    const std::string& name = kernel.def.host_memory.emplace_back(rest.substr(0, rest.find(' ')));
    rest = Trim(rest.substr(name.size()));
  }
  if (def.run != nullptr) {
    kernel.def.factory = [def, who = Cat("the kernel from ", extension.source)] {
      return std::make_unique<PluginKernel>(def, who);
    };
  }
  extension.kernels.push_back(std::move(kernel));
}

void AddPluginGradient(PluginCall& call, const char* op, ThawFunction function, void* data) {
  Extension& extension = During(call, call.extension, "add_gradient", "its registration");
  Demand(call, function != nullptr, "gave no function for the gradient of ", TextOrNothing(op));
  const std::string who = Cat("the gradient function from ", extension.source);
  extension.gradients.push_back({std::string(TextOrNothing(op)), [=](GradientContext& context) {
                                   PluginCall gradient_call(who);
                                   gradient_call.gradient = &context;
                                   return gradient_call.Finish(function(&gradient_call, data));
                                 }});
}

void AddPluginExample(PluginCall& call, const char* op, const char* example) {
  During(call, call.extension, "add_example", "its registration")
      .examples.emplace_back(TextOrNothing(op), TextOrNothing(example));
}

}  // namespace

void ProvideRegistration(ThawHost& host) {
  host.add_op = HostFunction<AddPluginOp>::Call;
  host.add_kernel = HostFunction<AddPluginKernel>::Call;
  host.add_gradient = HostFunction<AddPluginGradient>::Call;
  host.add_example = HostFunction<AddPluginExample>::Call;
}

Status RegisterPlugin(const ThawPlugin* plugin, const std::string& source) {
  THAW_REQUIRE(plugin != nullptr, "its ThawPlugin is null");
  if (plugin->abi_version != THAW_PLUGIN_ABI_VERSION) {
    return FailedPrecondition("it was built for version ", plugin->abi_version,
                              " of the plugin ABI, but this thaw has version ",
                              THAW_PLUGIN_ABI_VERSION, ". Build it again with this thaw's headers");
  }
  THAW_REQUIRE(plugin->size >= sizeof(ThawPlugin) && plugin->register_all != nullptr,
               "its ThawPlugin is not filled in; use THAW_PLUGIN_INIT");
  if (plugin->host_size > sizeof(ThawHost)) {
    return FailedPrecondition(
        "it was built for a later thaw, which offers plugins more functions. Update thaw, or build "
        "the plugin again with this thaw's headers");
  }
  Extension extension{.source = source};
  PluginCall call("its registration");
  call.extension = &extension;
  THAW_RETURN_IF_ERROR(CallForeign(
      call.who(), [&] { return call.Finish(plugin->register_all(&call, plugin->data)); }));
  return AddExtension(std::move(extension));
}

}  // namespace thaw::impl
