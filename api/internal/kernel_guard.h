// Stands between the executor and a kernel that is not thaw's own.
#ifndef THAW_API_INTERNAL_KERNEL_GUARD_H_
#define THAW_API_INTERNAL_KERNEL_GUARD_H_

#include <cstdint>
#include <optional>
#include <string>

#include "absl/functional/function_ref.h"
#include "core/registry.h"

namespace thaw::impl {

// Its kernels turn an exception, an output that is not set, and one that the schema or the shape
// function contradicts into an error that names `source`.
KernelFactory GuardKernels(KernelFactory factory, std::string source, bool is_replayable);

// What `body` returns, or an error for whatever it throws, in which `who` is the subject.
Status CallForeign(std::string_view who, absl::FunctionRef<Status()> body);

// While one lives, Poison fills tensors with `byte` on this thread. A result that changes with
// the byte holds memory that was never written.
class PoisonScope {
 public:
  explicit PoisonScope(uint8_t byte);
  ~PoisonScope();
  PoisonScope(const PoisonScope&) = delete;
  PoisonScope& operator=(const PoisonScope&) = delete;

 private:
  std::optional<uint8_t> outer_;
};

// Call it on each new tensor that a foreign kernel is given to fill.
void Poison(Tensor& fresh);

}  // namespace thaw::impl

#endif  // THAW_API_INTERNAL_KERNEL_GUARD_H_
