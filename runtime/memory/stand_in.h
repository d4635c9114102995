// Kernels that take the place of the real ones in a plan that is only walked.
#ifndef THAW_RUNTIME_MEMORY_STAND_IN_H_
#define THAW_RUNTIME_MEMORY_STAND_IN_H_

#include <memory>

#include "core/registry.h"
#include "runtime/memory/host.h"

namespace thaw::impl {

// Packs no weights and needs no GPU. It runs as the op's CPU kernel does.
class StandInKernel final : public Kernel {
 public:
  StandInKernel(const KernelDef& real, const MemoryHost& host, Device& cpu)
      : real_(real), host_(host), cpu_(cpu) {}

  Status Prepare(PrepareContext& context) override;
  Status Run(KernelContext& context) const override;

  const KernelDef& real() const { return real_; }
  const Kernel* cpu_kernel() const { return cpu_kernel_.get(); }  // May be null.
  // Null, or the GPU kernel which says that Run works on phantoms, except for its host arguments.
  const KernelDef* portable() const { return portable_; }
  // It makes, reads or changes a list, an array, a stack or a tape.
  bool has_handles() const { return has_handles_; }

 private:
  const KernelDef& real_;
  const MemoryHost& host_;
  Device& cpu_;
  std::unique_ptr<Kernel> cpu_kernel_;
  const KernelDef* portable_ = nullptr;
  bool has_handles_ = false;
};

// The host's registry, with a stand-in for each kernel. Both arguments must outlive it.
Registry WithStandIns(const MemoryHost& host, Device& cpu);

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_MEMORY_STAND_IN_H_
