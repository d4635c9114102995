#ifndef THAW_API_INTERNAL_DOCTOR_H_
#define THAW_API_INTERNAL_DOCTOR_H_

#include <memory>

#include "runtime/diagnosis/diagnose.h"
#include "runtime/session.h"

namespace thaw::impl {

// Completes `options` for a session with `session`'s, and gives that session's registry.
StatusOr<std::shared_ptr<const Registry>> PrepareDiagnosis(DiagnosisOptions& options,
                                                           SessionOptions session);

// Judges for a session with `session`'s options. Against a table or a log, its `gpus` only says
// how many that runtime has, and "auto" leaves that to them.
StatusOr<Diagnosis> DiagnoseForSession(const std::shared_ptr<const Model>& model,
                                       DiagnosisOptions options, SessionOptions session);

}  // namespace thaw::impl

#endif  // THAW_API_INTERNAL_DOCTOR_H_
