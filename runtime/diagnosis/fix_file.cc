#include "runtime/diagnosis/fix_file.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "core/io/file.h"
#include "graph/formats/graph_writer.h"
#include "graph/formats/load.h"
#include "runtime/diagnosis/mend.h"
#include "runtime/export/export.h"
#include "runtime/export/prune.h"
#include "runtime/restore_nodes.h"

namespace thaw::impl {
namespace {

namespace fs = std::filesystem;

bool HasErrors(const Mended& mended) {
  return std::ranges::any_of(mended.findings, &Finding::is_error);
}

// A GraphDef has no folder to keep weights and vocabularies in.
bool NeedsItsFolder(const Model& model) {
  return !model.assets.empty() ||
         (!model.checkpoint.empty() && std::ranges::any_of(model.graph.nodes, IsVariableNode));
}

StatusOr<Model> Frozen(const std::shared_ptr<const Model>& model,
                       const std::shared_ptr<const Registry>& registry, const Request& request,
                       Change& change) {
  ExportOptions options{.fetches = request.fetches, .feeds = request.feeds};
  THAW_REQUIRE(request.targets.empty(), "a frozen graph has no use for targets; name fetches");
  for (const auto& [key, signature] : model->signatures) {
    if (!request.fetches.empty()) break;
    for (const auto& [name, output] : signature.outputs) options.fetches.push_back(output.tensor);
  }
  std::string folder = fs::temp_directory_path() / "thaw-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) return SystemError("create", folder);
  options.out = folder + "/frozen.pb";
  const StatusOr<ExportResult> exported = ExportGraph(model, registry, options);
  StatusOr<Model> frozen = exported.ok() ? LoadModel(options.out, std::nullopt) : exported.status();
  std::error_code ignored;
  fs::remove_all(folder, ignored);
  if (exported.ok() && !exported->initializer.empty()) {
    change.warning = Cat("each session must run '", exported->initializer, "' first");
  }
  return frozen;
}

// TensorFlow refuses a graph for nodes that no run needs, so they are mended too, or else dropped.
StatusOr<Mended> MendForRequest(const Model& model, const Registry& registry, const Target& target,
                                const Request& request) {
  if (!target.is_tensorflow || IsWholeGraph(request)) return Mend(model, registry, target, request);
  StatusOr<Mended> whole =
      Catching([&]() -> StatusOr<Mended> { return Mend(model, registry, target, {}); });
  if (whole.ok() && !HasErrors(*whole)) return whole;
  THAW_ASSIGN_OR_RETURN(PrunedGraph pruned, PruneGraph(model.graph, registry, request));
  Change change{.description = "drops the pins, and the nodes that the fetches do not need"};
  for (const auto& [tensor, placeholder] : pruned.placeholders) {
    if (tensor == placeholder + ":0") continue;
    change.warning +=
        Cat(change.warning.empty() ? "feed '" : ", '", placeholder, ":0' for '", tensor, "'");
  }
  Mended mended = Mend({.graph = std::move(pruned.graph)}, registry, target, {});
  mended.changes.insert(mended.changes.begin(), std::move(change));
  return mended;
}

}  // namespace

Status CheckIsNoInput(const std::string& out, const Model& model, const DiagnosisOptions& options) {
  std::vector<std::string> inputs;
  for (const auto& source : {options.kernel_table, options.log}) {
    if (source) inputs.push_back(source->path);
  }
  std::error_code error;
  const auto is_out = [&](const std::string& input) { return fs::equivalent(out, input, error); };
  THAW_REQUIRE(std::ranges::none_of(inputs, is_out) && !IsFileOfModel(out, model), "'", out,
               "' is one of the files that are read; choose another name");
  return OkStatus();
}

Status WriteFixedGraph(const std::shared_ptr<const Model>& model,
                       const std::shared_ptr<const Registry>& registry, const Target& target,
                       const DiagnosisOptions& options, Diagnosis& diagnosis) {
  const auto is_beyond_repair = [](const Finding& finding) {
    return finding.is_error && finding.nodes.empty();
  };
  if (std::ranges::any_of(diagnosis.findings, is_beyond_repair)) return OkStatus();
  Mended mended;
  if (NeedsItsFolder(*model)) {
    Change freezing{.description = "freezes the weights and drops the pins, as thaw export does"};
    StatusOr<Model> frozen = Frozen(model, registry, options.request, freezing);
    if (!frozen.ok() && diagnosis.errors() > 0 && target.is_this_process) return OkStatus();
    THAW_RETURN_IF_ERROR(WithContext(frozen.status(), "cannot freeze the model to fix it"));
    mended = Mend(*std::move(frozen), *registry, target, {});
    mended.changes.insert(mended.changes.begin(), std::move(freezing));
  } else {
    THAW_ASSIGN_OR_RETURN(mended, MendForRequest(*model, *registry, target, options.request));
  }
  const bool is_runnable = !HasErrors(mended);
  diagnosis.findings = std::move(mended.findings);
  if (!is_runnable) {
    for (Finding& finding : diagnosis.findings) finding.remedy.clear();
    return OkStatus();
  }
  THAW_RETURN_IF_ERROR(WriteGraphDef(mended.graph, options.fix));
  diagnosis.fixed = options.fix;
  diagnosis.changes = std::move(mended.changes);
  return OkStatus();
}

}  // namespace thaw::impl
