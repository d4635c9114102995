// thaw doctor
#include "api/internal/doctor.h"

#include <cstdio>

#include "api/internal/signatures.h"
#include "runtime/diagnosis/report.h"
#include "tools/model_flags.h"
#include "tools/subcommand.h"
#include "tools/tensor_names.h"
#include "tools/terminal.h"

namespace thaw::impl {
namespace {

void PrintDiagnosis(const Diagnosis& diagnosis) {
  for (const std::string& line : DiagnosisLines(diagnosis))
    PrintLabelledLine(line, {{"error:", "31"}, {"note:", "33"}, {"change:", "32"}});
}

Status CheckNotEmpty(std::string_view path) {
  THAW_REQUIRE(!path.empty(), "the path is empty");
  return OkStatus();
}

class DoctorCommand : public Subcommand {
 public:
  std::string name() const override { return "doctor"; }
  std::string help() const override { return "Say why a model will not run, and mend it"; }

  std::vector<Flag> Flags() override {
    std::vector<Flag> flags;
    model_.AddTo(flags);
    flags.front().is_required = false;  // A log can be explained without it.
    Request& request = options_.request;
    flags.insert(
        flags.end(),
        {{"--fetch", &request.fetches, "TENSOR", "Judge only what this needs"},
         {"--target", &request.targets, "OP", "Likewise, for a node that is run for its effects"},
         {"--feed", &request.feeds, "TENSOR", "Take this tensor as given"},
         {"--kernels", &table_, "TABLE.json", "Judge for the runtime with these kernels", false,
          CheckNotEmpty},
         {"--from-log", &log_, "FILE", "Explain TensorFlow's error, and judge for that runtime",
          false, CheckNotEmpty},
         {"--fix", &options_.fix, "OUT.pb", "Write a graph that the runtime can run", false,
          CheckNotEmpty},
         {"--json", &json_, "", "Print JSON, with every node"}});
    session_.AddTo(flags);
    std::erase_if(flags, [](const Flag& flag) {
      return flag.name == "--no-optimize" || flag.name == "--allow-path";
    });
    return flags;
  }

  Status CheckFlags() const override {
    return CheckDiagnosisOptions(Options(), !model_.path().empty());
  }

  Status Run() override {
    DiagnosisOptions options = Options();
    std::shared_ptr<const Model> model;
    if (!model_.path().empty()) {
      THAW_ASSIGN_OR_RETURN(model, model_.Load());
      THAW_RETURN_IF_ERROR(ResolveKeys(*model, options.request));
    }
    THAW_ASSIGN_OR_RETURN(const Diagnosis diagnosis,
                          DiagnoseForSession(model, options, session_.Options()));
    if (json_) {
      std::puts(DiagnosisJson(diagnosis).c_str());
    } else {
      PrintDiagnosis(diagnosis);
    }
    if (diagnosis.errors() == 0) return OkStatus();
    return FailedPrecondition(
        options.fix.empty()
            ? "the graph would not run"
            : Cat("--fix cannot mend these errors, so it did not write ", options.fix));
  }

 private:
  DiagnosisOptions Options() const {
    DiagnosisOptions options = options_;
    if (!table_.empty()) options.kernel_table = {.path = table_};
    if (!log_.empty()) options.log = {.path = log_};
    return options;
  }

  // So that the flags of a `thaw run` serve here too: keys of its signature, and NAME=VALUE.
  static Status ResolveKeys(const Model& model, Request& request) {
    const Signature* signature = FindSignature(model, DefaultSignatureKey(model)).value_or(nullptr);
    const TensorNames names(model, signature, /*keys_first=*/false);
    for (std::string& feed : request.feeds) {
      THAW_ASSIGN_OR_RETURN(feed, names.Input(feed.substr(0, feed.find('='))));
    }
    for (std::string& fetch : request.fetches) {
      THAW_ASSIGN_OR_RETURN(fetch, names.Output(fetch));
    }
    return OkStatus();
  }

  ModelFlags model_;
  SessionFlags session_;
  DiagnosisOptions options_;
  std::string table_;
  std::string log_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Subcommand> MakeDoctorCommand() { return std::make_unique<DoctorCommand>(); }

}  // namespace thaw::impl
