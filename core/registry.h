// The ops that exist, and the kernels that compute them.
#ifndef THAW_CORE_REGISTRY_H_
#define THAW_CORE_REGISTRY_H_

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/kernel.h"
#include "core/op_schema.h"
#include "core/widening.h"

namespace thaw::impl {

using KernelFactory = std::function<std::unique_ptr<Kernel>()>;
using KernelFunction = Status (*)(KernelContext&);

struct TypeConstraint {
  std::string attr;
  DTypeSet allowed;
};

struct KernelDef {
  // Ready for Prepare.
  std::unique_ptr<Kernel> Create(const OpCall& call) const;
  bool IsOnHost(const ArgSchema& arg) const;

  std::string op;
  std::string device{kCpu};
  std::vector<TypeConstraint> constraints;  // An attribute that is not listed may be anything.
  std::vector<std::string> host_memory;     // Arguments that stay on the host.
  KernelFactory factory;  // Empty for an op of the executor's, or a kernel of another runtime.
  std::vector<Widening> widenings;
  HiddenBytesFunction hidden_bytes = nullptr;
  int priority = 0;    // Of two kernels that fit, the higher wins, and then the later.
  std::string source;  // Empty for one that is built in.
};

// A kernel, or else why each of the op's kernels would not do.
struct KernelLookup {
  struct Rejection {
    const KernelDef* kernel;
    std::string reason;
  };

  const KernelDef* kernel = nullptr;
  std::vector<Rejection> rejections;
};

class OpBuilder;

// A plain value, filled by explicit calls. What it returns stays valid as it grows.
class Registry {
 public:
  // Declares an op in the notation of core/signature.h:
  //
  //   registry.Op("Tile(input: T, multiples: Tmultiples) -> (output: T)")
  //       .Attrs("T: type; Tmultiples: indices = int32")
  //       .Shape(TileShape)
  //       .Kernel(Tile);
  OpBuilder Op(std::string_view signature);

  void AddOp(OpSchema op);
  void AddKernel(KernelDef kernel);
  void RemoveKernels(std::string_view op, std::string_view device);
  void Report(const Status& mistake) { status_.Update(mistake); }
  // The first mistake in any declaration so far.
  const Status& status() const { return status_; }

  const OpSchema* FindOp(std::string_view name) const;
  KernelLookup FindKernel(std::string_view op, std::string_view device, const Attrs& attrs) const;

  std::vector<std::string_view> OpNames() const;  // Sorted.
  std::vector<const KernelDef*> KernelsOf(std::string_view op) const;

 private:
  friend class OpBuilder;

  std::map<std::string, std::shared_ptr<const OpSchema>, std::less<>> ops_;
  std::map<std::string, std::vector<std::shared_ptr<const KernelDef>>, std::less<>> kernels_;
  Status status_;
};

// The error for a lookup that found nothing: one line for each rejected kernel.
Status ExplainMiss(const KernelLookup& lookup, std::string_view op, std::string_view device);

// Adds its op and CPU kernel to the registry when it is destroyed.
class OpBuilder {
 public:
  OpBuilder(Registry& registry, std::string_view signature);
  OpBuilder(OpBuilder&& other) noexcept;
  ~OpBuilder();

  OpBuilder& Attrs(std::string_view attrs);
  OpBuilder& Traits(OpTraits traits);
  OpBuilder& Shape(ShapeFunction function);
  OpBuilder& Gradient(GradientFunction function);
  OpBuilder& Flops(FlopsFunction function);
  OpBuilder& PrivateInput(std::string_view arg);

  // For a kernel with nothing to prepare.
  OpBuilder& Kernel(KernelFunction function);
  // For a subclass of Kernel, constructed from `args`.
  template <typename K, typename... Args>
  OpBuilder& Kernel(Args... args) {
    return KernelFrom(
        [=]() -> std::unique_ptr<impl::Kernel> { return std::make_unique<K>(args...); });
  }
  // The kernel takes every dtype that the schema allows, unless this narrows it.
  OpBuilder& Only(std::string_view type_attr, DTypeSet allowed);
  // The kernel sees `rule(dtype)` for that attribute; see core/widening.h.
  OpBuilder& ComputeAs(std::string_view type_attr, ComputeRule rule);
  OpBuilder& Hides(HiddenBytesFunction function);

 private:
  OpBuilder& KernelFrom(KernelFactory factory);

  Registry* registry_;
  OpSchema op_;
  KernelDef kernel_;
  Status status_;
};

}  // namespace thaw::impl

#endif  // THAW_CORE_REGISTRY_H_
