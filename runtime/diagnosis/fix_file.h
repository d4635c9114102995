// From a model to the file of a mended GraphDef.
#ifndef THAW_RUNTIME_DIAGNOSIS_FIX_FILE_H_
#define THAW_RUNTIME_DIAGNOSIS_FIX_FILE_H_

#include <memory>

#include "runtime/diagnosis/diagnose.h"
#include "runtime/diagnosis/examination.h"

namespace thaw::impl {

// Refuses to replace a file that the diagnosis reads.
Status CheckIsNoInput(const std::string& out, const Model& model, const DiagnosisOptions& options);

// `diagnosis` comes with the model's findings, and leaves with those that mending does not end.
Status WriteFixedGraph(const std::shared_ptr<const Model>& model,
                       const std::shared_ptr<const Registry>& registry, const Target& target,
                       const DiagnosisOptions& options, Diagnosis& diagnosis);

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_DIAGNOSIS_FIX_FILE_H_
