#include "runtime/diagnosis/diagnose.h"

#include <algorithm>

#include "core/io/file.h"
#include "runtime/diagnosis/fix_file.h"
#include "runtime/diagnosis/kernel_table.h"
#include "runtime/diagnosis/log_findings.h"

namespace thaw::impl {
namespace {

template <typename Read>
auto ReadSource(const TextSource& source, std::string_view title, const Read& read)
    -> decltype(read("")) {
  if (!source.path.empty()) {
    return ParseFile(source.path, [&](const FileBytes& file) { return read(file.view()); });
  }
  auto result = read(source.bytes);
  if (!result.ok()) return WithContext(result.status(), title);
  return result;
}

StatusOr<Target> ReadTarget(const DiagnosisOptions& options, const Registry& registry,
                            const std::vector<LoggedError>& logged) {
  if (options.log) return TargetOfLog(logged);
  if (options.kernel_table) {
    return ReadSource(*options.kernel_table, "the kernel table",
                      [&](std::string_view bytes) { return ReadKernelTable(bytes, registry); });
  }
  return Target{.name = "thaw",
                .kernels = registry,
                .is_this_process = true,
                .honours_pins = options.strict_placement,
                .gpus = 0,
                .left_out = options.left_out};
}

StatusOr<Target> ChooseTarget(const DiagnosisOptions& options, const Registry& registry,
                              const std::vector<LoggedError>& logged) {
  THAW_ASSIGN_OR_RETURN(Target target, ReadTarget(options, registry, logged));
  if (options.gpus) target.gpus = options.gpus;
  return target;
}

// A cycle, a repeated name or a wrong port keeps the graph from being read at all.
std::vector<Finding> Examine(const Model& model, const Registry& registry, const Target& target,
                             const Request& request) {
  try {
    return Examination(model, registry, target, request).findings().Sorted();
  } catch (const StatusError& error) {
    if (!IsWholeGraph(request)) throw;
    const std::string_view message = MessageOf(error.status());
    return {{.summary = "the graph is malformed",
             .why = Cat(message.substr(0, message.find('\n'))),
             .advice = "Export it again, or name the tensors that you need with --fetch."}};
  }
}

// TensorFlow wants a kernel and a device for every node, even those that a run does not need.
void NoteUnneededErrors(const Model& model, const Registry& registry, const Target& target,
                        std::vector<Finding>& findings) {
  std::set<std::string> known;
  for (const Finding& finding : findings) {
    for (const NodePlace& node : finding.nodes) known.insert(node.inlined_name);
  }
  Finding note{
      .is_error = false,
      .summary = "nodes that this run does not need have errors",
      .why = "A TensorFlow session checks every node of its graph when it opens.",
      .advice =
          "Prune the graph with thaw export, or see the errors without --fetch and --target."};
  for (const Finding& finding : Examine(model, registry, target, {})) {
    if (!finding.is_error || finding.cause == Cause::kShapeConflict ||
        finding.cause == Cause::kUninitialized || finding.cause == Cause::kLayout) {
      continue;
    }
    for (const NodePlace& node : finding.nodes) {
      if (!known.insert(node.inlined_name).second) continue;
      if (note.nodes.empty()) note.cause = finding.cause;
      note.nodes.push_back(node);
    }
  }
  if (!note.nodes.empty()) findings.push_back(std::move(note));
}

// The model gives the better account of a message, where it shows the problem too.
void AddUnexplained(std::vector<Finding> logged, const Model& model, const Target& target,
                    bool model_had_errors, std::vector<Finding>& findings) {
  // The oldest messages list no kernels, so nothing but they can tell that the node has none.
  const auto is_beyond_judging = [&](const NodePlace& node) {
    return !target.SpeaksOf(node.op) &&
           std::ranges::any_of(model.graph.nodes, [&](const NodeDef& each) {
             return each.name == node.name && each.op == node.op;
           });
  };
  for (Finding& finding : logged) {
    const bool stands =
        finding.cause == Cause::kRnnFailure ||
        (finding.cause == Cause::kDType && std::ranges::any_of(finding.nodes, is_beyond_judging));
    if (!stands) {
      if (model_had_errors) continue;
      finding.is_error = false;
      finding.summary = Cat("only in the log: ", finding.summary);
      finding.advice = "This model does not show that. Is it the graph that failed?";
    }
    findings.insert(finding.is_error ? findings.begin() : findings.end(), std::move(finding));
  }
}

StatusOr<Diagnosis> DiagnoseOrThrow(const std::shared_ptr<const Model>& model,
                                    const std::shared_ptr<const Registry>& registry,
                                    const DiagnosisOptions& options) {
  THAW_RETURN_IF_ERROR(CheckDiagnosisOptions(options, model != nullptr));
  if (!options.fix.empty()) THAW_RETURN_IF_ERROR(CheckIsNoInput(options.fix, *model, options));
  std::vector<LoggedError> logged;
  if (options.log) {
    THAW_ASSIGN_OR_RETURN(logged, ReadSource(*options.log, "the log", ReadTensorFlowLog));
    if (model != nullptr) CompleteFromModel(logged, model->graph);
  }
  THAW_ASSIGN_OR_RETURN(const Target target, ChooseTarget(options, *registry, logged));

  Diagnosis diagnosis{.target = target.name};
  if (model == nullptr) {
    diagnosis.findings = ExplainLog(logged, target, *registry);
    return diagnosis;
  }
  diagnosis.findings = Examine(*model, *registry, target, options.request);

  const int errors_in_model = diagnosis.errors();
  AddUnexplained(ExplainLog(logged, target, *registry), *model, target, errors_in_model > 0,
                 diagnosis.findings);
  if (!options.fix.empty()) {
    // No rewrite answers an error that only the log shows.
    if (diagnosis.errors() > errors_in_model) return diagnosis;
    THAW_RETURN_IF_ERROR(WriteFixedGraph(model, registry, target, options, diagnosis));
  } else if (target.is_tensorflow && !IsWholeGraph(options.request)) {
    NoteUnneededErrors(*model, *registry, target, diagnosis.findings);
  }

  return diagnosis;
}

}  // namespace

Status CheckDiagnosisOptions(const DiagnosisOptions& options, bool has_model) {
  THAW_REQUIRE(!options.kernel_table || !options.log, "give a kernel table or a log, not both");
  THAW_REQUIRE(has_model || options.log, "give a model, or a log to explain");
  THAW_REQUIRE(has_model || (options.fix.empty() && options.request == Request()),
               "fetches, targets, feeds and a fix all need a model");
  THAW_REQUIRE(options.request.feeds.empty() || !IsWholeGraph(options.request),
               "a feed needs a fetch or a target");
  return OkStatus();
}

StatusOr<Target> TargetOf(const DiagnosisOptions& options, const Registry& registry) {
  return ChooseTarget(options, registry, {});
}

StatusOr<Diagnosis> Diagnose(const std::shared_ptr<const Model>& model,
                             const std::shared_ptr<const Registry>& registry,
                             const DiagnosisOptions& options) {
  return Catching([&] { return DiagnoseOrThrow(model, registry, options); });
}

}  // namespace thaw::impl
