// thaw export
#include "runtime/export/export.h"

#include "api/internal/open.h"
#include "api/internal/signatures.h"
#include "tools/model_flags.h"
#include "tools/subcommand.h"
#include "tools/terminal.h"

namespace thaw::impl {
namespace {

void PrintExport(const std::string& path, const ExportResult& result) {
  for (const std::string& warning : result.warnings) PrintNote(Cat("warning: ", warning));
  PrintLine(Cat("wrote ", path, ", with ", Count(result.nodes, "node")));
  std::vector<std::vector<std::string>> rows;
  const auto add = [&](const char* role, const std::map<std::string, std::string>& tensors) {
    for (const auto& [label, tensor] : tensors) {
      std::vector<std::string>& row = rows.emplace_back(std::vector<std::string>{role, tensor});
      if (label != tensor && label + ":0" != tensor) row.push_back(Cat("for ", label));
    }
  };
  add("feed", result.inputs);
  add("fetch", result.outputs);
  if (!result.initializer.empty()) rows.push_back({"run first", result.initializer});
  PrintTable(rows);
}

class ExportCommand : public Subcommand {
 public:
  std::string name() const override { return "export"; }
  std::string help() const override { return "Freeze and prune a model into one GraphDef"; }

  std::vector<Flag> Flags() override {
    std::vector<Flag> flags = {
        {"--out", &options_.out, "FILE.pb", "The graph to write; FILE.pbtxt is text", true},
        {"--fetch", &options_.fetches, "TENSOR", "Keep what computes this"},
        {"--signature", &signature_key_, "KEY", "Default: serving_default, or the only one"},
        {"--feed", &options_.feeds, "TENSOR", "Cut the graph there, and make it a placeholder"},
        {"--checkpoint", &options_.checkpoint, "PATH", "Take the weights from there"},
        {"--allow-path", &options_.session.allowed_paths, "PATH",
         "Let the graph open files there, besides in its own folder"},
    };
    model_.AddTo(flags);
    return flags;
  }

  Status Run() override {
    THAW_ASSIGN_OR_RETURN(const auto model, model_.Load());
    THAW_ASSIGN_OR_RETURN(options_.signature,
                          SignatureToExport(*model, signature_key_, !options_.fetches.empty()));
    THAW_ASSIGN_OR_RETURN(auto registry, CurrentRegistry());
    THAW_ASSIGN_OR_RETURN(const ExportResult result,
                          ExportGraph(model, std::move(registry), options_));
    PrintExport(options_.out, result);
    return OkStatus();
  }

 private:
  ModelFlags model_;
  ExportOptions options_;
  std::string signature_key_;
};

}  // namespace

std::unique_ptr<Subcommand> MakeExportCommand() { return std::make_unique<ExportCommand>(); }

}  // namespace thaw::impl
