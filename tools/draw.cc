// thaw draw
#include "runtime/drawing/draw.h"

#include <cstdio>

#include "api/internal/doctor.h"
#include "api/internal/signatures.h"
#include "runtime/drawing/formats.h"
#include "tools/model_flags.h"
#include "tools/subcommand.h"
#include "tools/tensor_names.h"
#include "tools/terminal.h"

namespace thaw::impl {
namespace {

class DrawCommand : public Subcommand {
 public:
  std::string name() const override { return "draw"; }
  std::string help() const override { return "Draw a model, with its devices and problems"; }

  std::vector<Flag> Flags() override {
    std::vector<Flag> flags;
    model_.AddTo(flags);
    const auto check_table = [](std::string_view path) {
      return path.empty() ? InvalidArgument("the path is empty") : OkStatus();
    };
    flags.insert(
        flags.end(),
        {{"--out", &out_, "FILE", "A page (.html), or for Graphviz (.dot)", false,
          CheckDrawingPath},
         {"--fetch", &request_.fetches, "TENSOR", "Draw only what this needs"},
         {"--target", &request_.targets, "OP", "Likewise, for a node that is run for its effects"},
         {"--kernels", &table_, "TABLE.json", "Place and judge for the runtime with these kernels",
          false, check_table},
         {"--json", &json_, "", "Print the drawing's data"}});
    session_.AddTo(flags);
    std::erase_if(flags, [](const Flag& flag) {
      return flag.name == "--no-optimize" || flag.name == "--allow-path" ||
             flag.name == "--threads";
    });
    return flags;
  }

  Status CheckFlags() const override {
    THAW_REQUIRE(json_ || !out_.empty(), "give --out graph.html, --out graph.dot or --json");
    return OkStatus();
  }

  Status Run() override {
    THAW_ASSIGN_OR_RETURN(const std::shared_ptr<const Model> model, model_.Load());
    DiagnosisOptions options{.request = request_};
    if (!table_.empty()) options.kernel_table = {.path = table_};
    const TensorNames names(*model,
                            FindSignature(*model, DefaultSignatureKey(*model)).value_or(nullptr),
                            /*keys_first=*/false);
    for (std::string& fetch : options.request.fetches) {
      THAW_ASSIGN_OR_RETURN(fetch, names.Output(fetch));
    }
    THAW_ASSIGN_OR_RETURN(const auto registry, PrepareDiagnosis(options, session_.Options()));
    THAW_ASSIGN_OR_RETURN(const Drawing drawing, Draw(model, registry, options, out_));
    if (json_) {
      std::puts(DrawingJson(drawing).c_str());
      return OkStatus();
    }
    const int errors = drawing.diagnosis.errors();
    PrintLine(Cat("Wrote ", out_, ": ", Count(std::ssize(drawing.nodes), "node"), ", ",
                  Count(errors, "error"), ", ",
                  Count(std::ssize(drawing.diagnosis.findings) - errors, "note"), "."));
    return OkStatus();
  }

 private:
  ModelFlags model_;
  SessionFlags session_;
  Request request_;
  std::string out_;
  std::string table_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Subcommand> MakeDrawCommand() { return std::make_unique<DrawCommand>(); }

}  // namespace thaw::impl
