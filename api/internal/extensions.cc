#include "api/internal/extensions.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <utility>

#include "api/internal/kernel_guard.h"
#include "api/internal/left_out.h"
#include "core/gradient.h"
#include "core/shape_context.h"
#include "core/signature.h"

namespace thaw::impl {
namespace {

// The closure of an op to which an extension gave functions.
struct ForeignFunctions {
  std::function<Status(ShapeContext&)> shape;
  std::function<Status(GradientContext&)> gradient;
  std::string shape_name;  // For messages.
  std::string gradient_name;
  std::string gradient_source;
};

const ForeignFunctions& FunctionsOf(const OpSchema& op) {
  static const auto& none = *new ForeignFunctions;
  return op.closure ? *static_cast<const ForeignFunctions*>(op.closure.get()) : none;
}

Status CallForeignShape(ShapeContext& context) {
  const ForeignFunctions& functions = FunctionsOf(*context.call().op);
  return CallForeign(functions.shape_name, [&] { return functions.shape(context); });
}

Status CallForeignGradient(GradientContext& context) {
  const ForeignFunctions& functions = FunctionsOf(*context.call().op);
  return CallForeign(functions.gradient_name, [&] { return functions.gradient(context); });
}

std::string_view SourceName(const std::string& source) {
  return source.empty() ? std::string_view("thaw itself") : source;
}

bool FitTheSameNode(const KernelDef& a, const KernelDef& b) {
  for (const TypeConstraint& ours : a.constraints) {
    const auto theirs = std::ranges::find(b.constraints, ours.attr, &TypeConstraint::attr);
    if (theirs != b.constraints.end() && (ours.allowed & theirs->allowed).empty()) return false;
  }
  return a.device == b.device;
}

// Lays extensions over the built-in ops.
class RegistryDraft {
 public:
  RegistryDraft(const Registry& builtin, GpuKind gpu) : builtin_(builtin), gpu_(gpu) {}

  Status Add(const Extension& extension) {
    for (const ExtensionOp& op : extension.ops) THAW_RETURN_IF_ERROR(AddOp(op, extension.source));
    for (const ExtensionGradient& gradient : extension.gradients) {
      THAW_RETURN_IF_ERROR(AddGradient(gradient, extension.source));
    }
    for (const ExtensionKernel& kernel : extension.kernels) {
      if (kernel.def.device == kGpu && kernel.gpu != gpu_) continue;
      THAW_RETURN_IF_ERROR(
          WithContext(AddKernel(kernel, extension.source),
                      Cat("the ", kernel.def.device, " kernel of ", kernel.def.op)));
    }
    return OkStatus();
  }

  std::shared_ptr<const Registry> Finish() && {
    auto registry = std::make_shared<Registry>();
    if (changes_builtin_op_) {
      for (std::string_view name : builtin_.OpNames()) {
        if (!ops_.contains(name)) registry->AddOp(*builtin_.FindOp(name));
        for (const KernelDef* kernel : builtin_.KernelsOf(name)) registry->AddKernel(*kernel);
      }
    } else {
      *registry = builtin_;
    }
    for (auto& [name, op] : ops_) registry->AddOp(std::move(op));
    for (KernelDef& kernel : kernels_) registry->AddKernel(std::move(kernel));
    return registry;
  }

 private:
  const OpSchema* Find(std::string_view name) const {
    const auto found = ops_.find(name);
    return found != ops_.end() ? &found->second : builtin_.FindOp(name);
  }

  OpSchema& Edit(const OpSchema& op) {
    const auto [entry, is_new] = ops_.try_emplace(op.name, op);
    changes_builtin_op_ |= is_new;
    return entry->second;
  }

  Status NoSuchOp(std::string_view name) const {
    std::vector<std::string_view> names = builtin_.OpNames();
    for (const auto& entry : ops_) names.push_back(entry.first);
    return NotFound("there is no op '", name, "'.", DidYouMean(name, names));
  }

  Status AddOp(const ExtensionOp& given, const std::string& source) {
    OpSchema op = given.schema;
    THAW_RETURN_IF_ERROR(WithContext(CheckSignature(op), Cat("op ", op.name)));
    if (const OpSchema* earlier = Find(op.name)) {
      return AlreadyExists("op ", op.name, " is defined twice: by ", SourceName(earlier->source),
                           " and by ", source);
    }
    op.source = source;
    if (given.shape) {
      op.shape_function = CallForeignShape;
      op.closure = std::make_shared<ForeignFunctions>(ForeignFunctions{
          .shape = given.shape, .shape_name = Cat("the shape function from ", source)});
    }
    ops_.emplace(given.schema.name, std::move(op));
    return OkStatus();
  }

  Status AddGradient(const ExtensionGradient& given, const std::string& source) {
    const OpSchema* found = Find(given.op);
    if (found == nullptr) return WithContext(NoSuchOp(given.op), "a gradient");
    auto functions = std::make_shared<ForeignFunctions>(FunctionsOf(*found));
    if (found->gradient != nullptr) {
      return AlreadyExists(
          "the gradient of ", given.op, " is defined twice: by ",
          SourceName(functions->gradient ? functions->gradient_source : found->source), " and by ",
          source);
    }
    functions->gradient = given.function;
    functions->gradient_name = Cat("the gradient function from ", source);
    functions->gradient_source = source;
    OpSchema& op = Edit(*found);
    op.gradient = CallForeignGradient;
    op.closure = std::move(functions);
    return OkStatus();
  }

  // Makes the kernel a complete row of a kernel table, and the schema allow what the row does.
  Status SettleConstraints(KernelDef& kernel) {
    for (const auto& [name, allowed] : kernel.constraints) {
      const AttrSchema* attr = Find(kernel.op)->FindAttr(name);
      THAW_REQUIRE(attr != nullptr && attr->kind == AttrKind::kType,
                   "the op has no type attribute '", name, "'");
      if ((allowed - attr->allowed_types).empty()) continue;
      AttrSchema& wider = *std::ranges::find(Edit(*Find(kernel.op)).attrs, name, &AttrSchema::name);
      wider.allowed_types = wider.allowed_types | allowed;
    }
    for (const AttrSchema& attr : Find(kernel.op)->attrs) {
      if (attr.kind != AttrKind::kType ||
          std::ranges::count(kernel.constraints, attr.name, &TypeConstraint::attr) > 0) {
        continue;
      }
      const DTypeSet allowed = attr.allowed_types & (kernel.device == kGpu ? kPlain : kAnyType);
      if (allowed != kAnyType) kernel.constraints.push_back({attr.name, allowed});
    }
    return OkStatus();
  }

  Status AddKernel(const ExtensionKernel& given, const std::string& source) {
    KernelDef kernel = given.def;
    const OpSchema* op = Find(kernel.op);
    if (op == nullptr) return NoSuchOp(kernel.op);
    THAW_REQUIRE(kernel.device == kCpu || kernel.device == kGpu, "the device must be CPU or GPU");
    THAW_REQUIRE(kernel.factory != nullptr, "it has no function to run");
    THAW_REQUIRE(!op->Is(kHandledByExecutor), "the executor runs this op itself, with no kernel");
    for (const std::string& name : kernel.host_memory) {
      THAW_REQUIRE(std::ranges::count(op->inputs, name, &ArgSchema::name) > 0 ||
                       std::ranges::count(op->outputs, name, &ArgSchema::name) > 0,
                   "the op has no argument '", name, "' to keep on the host");
    }
    THAW_RETURN_IF_ERROR(SettleConstraints(kernel));

    std::vector<const KernelDef*> rivals = builtin_.KernelsOf(kernel.op);
    for (const KernelDef& other : kernels_) {
      if (other.op == kernel.op) rivals.push_back(&other);
    }
    for (const KernelDef* rival : rivals) {
      if (rival->priority != kernel.priority || !FitTheSameNode(kernel, *rival)) continue;
      return AlreadyExists("it is registered twice for the same dtypes, with priority ",
                           kernel.priority, ": by ", SourceName(rival->source), " and by ", source,
                           ". To replace a kernel, give the new one a higher priority");
    }
    kernel.source = source;
    kernel.factory = GuardKernels(std::move(kernel.factory), source, given.is_replayable);
    kernels_.push_back(std::move(kernel));
    return OkStatus();
  }

  const Registry& builtin_;
  GpuKind gpu_;
  std::map<std::string, OpSchema, std::less<>> ops_;  // New or changed.
  bool changes_builtin_op_ = false;
  std::vector<KernelDef> kernels_;
};

struct Extended {
  std::vector<std::shared_ptr<const Extension>> extensions;
  std::map<GpuKind, std::shared_ptr<const Registry>> registries;
};

// Never destroyed: at exit, the code that an extension's closures belong to may be gone.
struct ProcessExtensions {
  std::mutex mutex;
  std::shared_ptr<const Extended> latest = std::make_shared<Extended>();
};

ProcessExtensions& TheExtensions() {
  static auto& process = *new ProcessExtensions;
  return process;
}

}  // namespace

Status AddExtension(Extension extension) {
  THAW_ASSIGN_OR_RETURN(const auto builtin, BuiltinRegistry());
  const auto added = std::make_shared<const Extension>(std::move(extension));
  ProcessExtensions& process = TheExtensions();
  // Outlives the lock, as destroying a closure may need a lock of its own, such as Python's.
  std::shared_ptr<const Extended> earlier;
  const std::lock_guard lock(process.mutex);
  earlier = process.latest;

  auto next = std::make_shared<Extended>(Extended{earlier->extensions});
  const auto namesake = std::ranges::find_if(next->extensions, [&](const auto& other) {
    return added->replaces_namesake && other->source == added->source;
  });
  if (namesake != next->extensions.end()) {
    *namesake = added;
  } else {
    next->extensions.push_back(added);
  }
  for (GpuKind gpu : {GpuKind::kCuda, GpuKind::kSimulated}) {
    RegistryDraft draft(*builtin, gpu);
    for (const auto& each : next->extensions) THAW_RETURN_IF_ERROR(draft.Add(*each));
    next->registries[gpu] = std::move(draft).Finish();
  }
  process.latest = std::move(next);
  return OkStatus();
}

std::vector<std::shared_ptr<const Extension>> ExtensionsFrom(std::string_view source) {
  ProcessExtensions& process = TheExtensions();
  const std::lock_guard lock(process.mutex);
  auto found = process.latest->extensions;
  std::erase_if(found, [&](const auto& extension) { return extension->source != source; });
  return found;
}

StatusOr<std::shared_ptr<const Registry>> BuiltinRegistry() {
  static const std::shared_ptr<const Registry> registry = std::make_shared<Registry>(KeptOps());
  THAW_RETURN_IF_ERROR(WithContext(registry->status(), "a built-in op is declared wrongly"));
  return registry;
}

StatusOr<std::shared_ptr<const Registry>> CurrentRegistry(GpuKind gpu) {
  ProcessExtensions& process = TheExtensions();
  const std::lock_guard lock(process.mutex);
  if (process.latest->extensions.empty()) return BuiltinRegistry();
  return process.latest->registries.at(gpu);
}

}  // namespace thaw::impl
