// thaw's side of one call into a plugin; see thaw/plugin.h.
#ifndef THAW_API_INTERNAL_PLUGIN_CALL_H_
#define THAW_API_INTERNAL_PLUGIN_CALL_H_

#include <atomic>
#include <cstring>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "api/include/thaw/plugin.h"
#include "api/internal/extensions.h"
#include "core/gradient.h"
#include "core/shape_context.h"

namespace thaw::impl {

// Objects that a plugin holds pointers into.
using Keepsakes = std::vector<std::shared_ptr<const void>>;

class PluginCall : public ThawContext {
 public:
  // `who` names the plugin's function in messages, and must outlive this.
  explicit PluginCall(std::string_view who);

  // Keeps the first error. Returns the code of `status`.
  int Report(const Status& status);
  int reported_code() const { return code_; }
  // The outcome of the call, whose function returned `code`.
  Status Finish(int code);
  std::string_view who() const { return who_; }

  // Until the call is over, or for whoever takes `kept` then.
  template <typename T>
  T& Keep(T value) {
    const auto held = std::make_shared<T>(std::move(value));
    const std::lock_guard lock(mutex_);
    kept.push_back(held);
    return *held;
  }

  // These throw StatusError for a call that has no such thing.
  const OpCall& node() const;
  Device& device() const;
  ThawTensor View(const Tensor& tensor);

  // One of these five is set.
  Extension* extension = nullptr;
  ShapeContext* shapes = nullptr;
  GradientContext* gradient = nullptr;
  PrepareContext* prepare = nullptr;
  KernelContext* run = nullptr;

  int kernel_device = THAW_DEVICE_CPU;
  std::vector<Term> terms;       // By ThawTerm.
  std::vector<Tensor*> outputs;  // Null until allocated.
  Keepsakes kept;

 private:
  std::string_view who_;
  std::atomic<int> code_ = THAW_OK;
  std::mutex mutex_;  // For `kept` and `error_`: the tasks of a parallel_for share the call.
  Status error_;
};

// Throws StatusError for a plugin that breaks the rules of the interface.
template <typename... Parts>
void Demand(const PluginCall& call, bool condition, const Parts&... parts) {
  if (!condition) [[unlikely]]
    throw StatusError(Internal(call.who(), " ", parts...));
}

// `*phase`, for a function of the host that may be called only from `where`.
template <typename Phase>
Phase& During(const PluginCall& call, Phase* phase, const char* function, const char* where) {
  if (phase == nullptr)
    throw StatusError(Internal(call.who(), " called ", function, " outside ", where));
  return *phase;
}

// A struct that begins with its size. Fields that the plugin's headers lacked are zero.
template <typename T>
T ReadSizedStruct(const PluginCall& call, const T* given, const char* name) {
  Demand(call, given != nullptr && given->size > sizeof(size_t), "did not set the size of a ",
         name);
  Demand(call, given->size <= sizeof(T), "gave a ", name, " of a later thaw");
  T whole{};
  std::memcpy(&whole, given, given->size);
  return whole;
}

void DemandIndex(const PluginCall& call, int64_t index, int64_t count, const char* noun);
DType DTypeFromPlugin(const PluginCall& call, int64_t number);
Shape ShapeFromPlugin(const PluginCall& call, const ThawShape& shape);
PartialShape PartialShapeFromPlugin(const PluginCall& call, const ThawShape& shape);

// HostFunction<F>::Call is the C function for `void F(PluginCall&, ...)`, which may throw.
template <auto kFunction>
struct HostFunction;
template <typename... Args, void (*kFunction)(PluginCall&, Args...)>
struct HostFunction<kFunction> {
  static int Call(ThawContext* context, Args... args) {
    auto& call = *static_cast<PluginCall*>(context);
    try {
      kFunction(call, args...);
      return THAW_OK;
    } catch (const std::exception&) {
      return call.Report(CurrentExceptionStatus());
    }
  }
};

// Each fills its part of the table.
void ProvideRegistration(ThawHost& host);
void ProvideGradients(ThawHost& host);
void ProvideKernelServices(ThawHost& host);

}  // namespace thaw::impl

#endif  // THAW_API_INTERNAL_PLUGIN_CALL_H_
