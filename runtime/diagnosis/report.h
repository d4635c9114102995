// A diagnosis for people and for programs.
#ifndef THAW_RUNTIME_DIAGNOSIS_REPORT_H_
#define THAW_RUNTIME_DIAGNOSIS_REPORT_H_

#include <string>
#include <vector>

#include "runtime/diagnosis/finding.h"

namespace thaw::impl {

// Lines that fit on a screen. A finding's first starts with "error:" or "note:". They may hold
// control characters from the model's file.
std::vector<std::string> DiagnosisLines(const Diagnosis& diagnosis);

// With every node, in ASCII. docs/diagnosing.md lists the keys.
std::string DiagnosisJson(const Diagnosis& diagnosis);

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_DIAGNOSIS_REPORT_H_
