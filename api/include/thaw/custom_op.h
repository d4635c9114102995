// Custom ops in C++17. All of it is inline over thaw/plugin.h, so there is nothing to link, and any
// compiler and standard library will do.
//
//   void Twice(thaw::plugin::KernelContext& context) { ... }
//
//   THAW_PLUGIN(registry) {
//     registry.Op("Twice(x: float32) -> (y: float32)").Shape(...).Gradient(...);
//     registry.Kernel("Twice", Twice);
//   }
#ifndef THAW_CUSTOM_OP_H_
#define THAW_CUSTOM_OP_H_

#include <deque>
#include <functional>

#include "thaw/custom_op/contexts.h"  // IWYU pragma: export
#include "thaw/custom_op/gradient.h"  // IWYU pragma: export

namespace thaw::plugin {
namespace detail {

template <typename ContextType>
int CallFunction(ThawContext* raw, void* function) {
  return Guard(raw, [&] {
    ContextType context(raw);
    (*static_cast<std::function<void(ContextType&)>*>(function))(context);
  });
}

}  // namespace detail

class OpDef {
 public:
  explicit OpDef(std::string signature) : signature_(std::move(signature)) {}

  // "T: {float32, float64}; axis: int = -1; mode: {'sum', 'mean'} = 'sum'"
  OpDef& Attrs(std::string attrs) {
    attrs_ = std::move(attrs);
    return *this;
  }
  OpDef& Shape(std::function<void(ShapeContext&)> function) {
    shape_ = std::move(function);
    return *this;
  }
  OpDef& Gradient(std::function<void(GradientContext&)> function) {
    gradient_ = std::move(function);
    return *this;
  }
  // Equal inputs may give different results.
  OpDef& Stateful() {
    flags_ |= THAW_OP_STATEFUL;
    return *this;
  }
  // It runs even where nothing uses its results.
  OpDef& SideEffect() {
    flags_ |= THAW_OP_SIDE_EFFECT;
    return *this;
  }
  // Inputs and attributes for `thaw plugin check`: "x = random(2, 3); axis = 1".
  OpDef& Example(std::string example) {
    examples_.push_back(std::move(example));
    return *this;
  }

 private:
  friend class Registry;

  void AddTo(const Context& host) {
    const ThawOpDef op = {sizeof(ThawOpDef),
                          signature_.c_str(),
                          attrs_.c_str(),
                          flags_,
                          shape_ ? detail::CallFunction<ShapeContext> : nullptr,
                          &shape_};
    host.Call(&ThawHost::add_op, &op);
    const std::string name = signature_.substr(0, signature_.find('('));
    if (gradient_) {
      host.Call(&ThawHost::add_gradient, name.c_str(), detail::CallFunction<GradientContext>,
                &gradient_);
    }
    for (const std::string& example : examples_) {
      host.Call(&ThawHost::add_example, name.c_str(), example.c_str());
    }
  }

  std::string signature_;
  std::string attrs_;
  uint32_t flags_ = 0;
  std::function<void(ShapeContext&)> shape_;
  std::function<void(GradientContext&)> gradient_;
  std::vector<std::string> examples_;
};

class KernelDef {
 public:
  explicit KernelDef(std::string op) : op_(std::move(op)) {}

  // "T: {float32, int32}". Without this, it takes every dtype that the op allows.
  KernelDef& Only(std::string dtypes) {
    dtypes_ = std::move(dtypes);
    return *this;
  }
  // Of the kernels that fit a node, the highest wins. thaw's own have 0.
  KernelDef& Priority(int priority) {
    def_.priority = priority;
    return *this;
  }
  // One of THAW_DEVICE_*; see kGpu in thaw/custom_op_gpu.h.
  KernelDef& Device(int device) {
    def_.device = device;
    return *this;
  }
  // On a GPU, the inputs and outputs that stay on the host: "start step".
  KernelDef& OnHost(std::string args) {
    host_memory_ = std::move(args);
    return *this;
  }
  // See THAW_KERNEL_REPLAYABLE.
  KernelDef& Replayable() {
    def_.flags |= THAW_KERNEL_REPLAYABLE;
    return *this;
  }
  // As for an op.
  KernelDef& Example(std::string example) {
    examples_.push_back(std::move(example));
    return *this;
  }

 private:
  friend class Registry;

  void AddTo(const Context& host) {
    def_.size = sizeof(def_);
    def_.op = op_.c_str();
    def_.dtypes = dtypes_.c_str();
    def_.host_memory = host_memory_.c_str();
    def_.data = &function_;
    host.Call(&ThawHost::add_kernel, &def_);
    for (const std::string& example : examples_) {
      host.Call(&ThawHost::add_example, def_.op, example.c_str());
    }
  }

  ThawKernelDef def_{};
  std::string op_;
  std::string dtypes_;
  std::string host_memory_;
  std::function<void(KernelContext&)> function_;
  std::vector<std::string> examples_;
};

class Registry {
 public:
  // "Name(input: T, many: N * T, axis: int32) -> (output: T)"
  OpDef& Op(std::string signature) { return ops_.emplace_back(std::move(signature)); }

  // For this plugin's ops, another's or thaw's own. Several threads may run a kernel at once.
  KernelDef& Kernel(std::string op, std::function<void(KernelContext&)> function) {
    KernelDef& kernel = kernels_.emplace_back(std::move(op));
    kernel.function_ = std::move(function);
    kernel.def_.run = detail::CallFunction<KernelContext>;
    return kernel;
  }
  // For a class with a constructor from PrepareContext&, and `void Run(KernelContext&) const`.
  // Each node of a plan has an object.
  template <typename Class>
  KernelDef& Kernel(std::string op) {
    KernelDef& kernel = kernels_.emplace_back(std::move(op));
    kernel.def_.prepare = [](ThawContext* raw, void* /*data*/, void** state) {
      PrepareContext context(raw);
      return detail::Guard(raw, [&] { *state = new Class(context); });
    };
    kernel.def_.run = [](ThawContext* raw, void* state) {
      KernelContext context(raw);
      return detail::Guard(raw, [&] { static_cast<const Class*>(state)->Run(context); });
    };
    kernel.def_.destroy = [](void* state) { delete static_cast<Class*>(state); };
    return kernel;
  }

  // For an op that is defined elsewhere and has none.
  void Gradient(std::string op, std::function<void(GradientContext&)> function) {
    gradients_.emplace_back(std::move(op), std::move(function));
  }

  // thaw then points into this object for as long as the process lives.
  void AddTo(const Context& host) {
    for (OpDef& op : ops_) op.AddTo(host);
    for (KernelDef& kernel : kernels_) kernel.AddTo(host);
    for (auto& [op, function] : gradients_) {
      host.Call(&ThawHost::add_gradient, op.c_str(), detail::CallFunction<GradientContext>,
                &function);
    }
  }

 private:
  std::deque<OpDef> ops_;
  std::deque<KernelDef> kernels_;
  std::deque<std::pair<std::string, std::function<void(GradientContext&)>>> gradients_;
};

// Hidden, so that each library has a list of its own.
#pragma GCC visibility push(hidden)
namespace detail {

// One use of THAW_PLUGIN.
struct Block {
  explicit Block(void (*given)(Registry&)) : function(given), next(std::exchange(first, this)) {}

  static inline const Block* first = nullptr;
  void (*function)(Registry&);
  const Block* next;
};

inline int RegisterBlocks(ThawContext* context, void* /*data*/) {
  return Guard(context, [&] {
    // Never destroyed: a session may outlive the library's static objects.
    static auto& registries = *new std::deque<Registry>;
    Registry& registry = registries.emplace_back();
    for (const Block* block = Block::first; block != nullptr; block = block->next) {
      block->function(registry);
    }
    registry.AddTo(Context(context));
  });
}

}  // namespace detail
#pragma GCC visibility pop
}  // namespace thaw::plugin

// Weak, as each file of a plugin defines it.
extern "C" __attribute__((weak)) const ThawPlugin* ThawGetPlugin() {  // NOLINT(misc-definitions-*)
  static const ThawPlugin kPlugin = THAW_PLUGIN_INIT(thaw::plugin::detail::RegisterBlocks);
  return &kPlugin;
}

// Begins the body of a function that fills `registry`. Each file of a plugin may have one.
#define THAW_PLUGIN(registry)                                                    \
  static void ThawFillRegistry(::thaw::plugin::Registry&);                       \
  static const ::thaw::plugin::detail::Block kThawPluginBlock(ThawFillRegistry); \
  static void ThawFillRegistry(::thaw::plugin::Registry& registry) /* NOLINT(bugprone-macro-*) */

#endif  // THAW_CUSTOM_OP_H_
