#include "api/internal/doctor.h"

#include <utility>

#include "api/internal/left_out.h"
#include "api/internal/open.h"
#include "kernels/cuda/device/choice.h"

namespace thaw::impl {

StatusOr<std::shared_ptr<const Registry>> PrepareDiagnosis(DiagnosisOptions& options,
                                                           SessionOptions session) {
  using Kind = gpu::GpuChoice::Kind;
  const bool is_for_thaw = !options.kernel_table && !options.log;
  if (!is_for_thaw) {
    THAW_ASSIGN_OR_RETURN(const gpu::GpuChoice choice, gpu::ParseGpuChoice(session.gpus));
    if (choice.kind != Kind::kAuto)
      options.gpus = choice.kind == Kind::kNone ? 0 : choice.count.value_or(1);
    session.gpus = "none";
  }
  options.strict_placement = session.strict_placement;
  options.left_out = LeftOutOps();
  session.threads = 1;  // Nothing runs.
  THAW_ASSIGN_OR_RETURN(Machine machine, Catching([&] { return OpenMachine(session); }));
  if (is_for_thaw) options.gpus = static_cast<int>(machine.devices.size()) - 1;
  return machine.registry;
}

StatusOr<Diagnosis> DiagnoseForSession(const std::shared_ptr<const Model>& model,
                                       DiagnosisOptions options, SessionOptions session) {
  THAW_ASSIGN_OR_RETURN(const auto registry, PrepareDiagnosis(options, std::move(session)));
  return Diagnose(model, registry, options);
}

}  // namespace thaw::impl
