// Says why a graph will not run, without running it, and mends it: `thaw doctor`.
#ifndef THAW_RUNTIME_DIAGNOSIS_DIAGNOSE_H_
#define THAW_RUNTIME_DIAGNOSIS_DIAGNOSE_H_

#include <memory>
#include <optional>
#include <set>
#include <string>

#include "core/registry.h"
#include "graph/model.h"
#include "graph/request.h"
#include "runtime/diagnosis/finding.h"
#include "runtime/diagnosis/target.h"

namespace thaw::impl {

// A file to read, or else the contents of one.
struct TextSource {
  std::string path;
  std::string bytes;
};

struct DiagnosisOptions {
  Request request;  // With no fetch and no target: the whole graph.
  // At most one of these. With neither, the graph is judged for this build of thaw.
  std::optional<TextSource> kernel_table;
  std::optional<TextSource> log;
  std::optional<int> gpus;  // Overrules a table and a log. For thaw, none unless given.
  bool strict_placement = false;
  std::set<std::string> left_out;  // The ops that thaw has, but not in this build.
  // Where to write a mended graph. Nothing is written where errors would remain.
  std::string fix;
};

// Refuses options that contradict each other.
Status CheckDiagnosisOptions(const DiagnosisOptions& options, bool has_model);

// The runtime that options without a log stand for.
StatusOr<Target> TargetOf(const DiagnosisOptions& options, const Registry& registry);

// `model` may be null where there is a log. Problems of the graph are findings, and after a fix
// only those that are left; an error is about the options. Never throws.
StatusOr<Diagnosis> Diagnose(const std::shared_ptr<const Model>& model,
                             const std::shared_ptr<const Registry>& registry,
                             const DiagnosisOptions& options);

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_DIAGNOSIS_DIAGNOSE_H_
