// thaw checkpoint list, diff and convert
#include <filesystem>

#include "api/internal/open.h"
#include "core/io/checkpoint_writer.h"
#include "core/io/file.h"
#include "runtime/conversion/convert.h"
#include "runtime/restore.h"
#include "tools/checkpoint_report.h"
#include "tools/conversion_flags.h"
#include "tools/model_flags.h"
#include "tools/terminal.h"

namespace thaw::impl {
namespace {

Flag CheckpointArgument(std::string& path) {
  return {"PATH", &path, "", "A checkpoint: its prefix, one of its files or its folder", true};
}

bool IsSameFile(const std::string& a, const std::string& b) {
  std::error_code error;
  return std::filesystem::equivalent(a, b, error);
}

class CheckpointListCommand : public Subcommand {
 public:
  std::string name() const override { return "list"; }
  std::string help() const override { return "List the tensors of a checkpoint"; }
  std::vector<Flag> Flags() override {
    return {CheckpointArgument(path_), {"--json", &json_, "", "Print JSON"}};
  }

  Status Run() override {
    THAW_ASSIGN_OR_RETURN(const Checkpoint checkpoint, Checkpoint::Open(path_));
    PrintCheckpointList(checkpoint, json_);
    return OkStatus();
  }

 private:
  std::string path_;
  bool json_ = false;
};

// One that holds a checkpoint against a model.
class PlanningCommand : public Subcommand {
 public:
  std::vector<Flag> Flags() override {
    std::vector<Flag> flags;
    model_flags_.AddTo(flags);
    flags.push_back(CheckpointArgument(path_));
    flags.push_back(OwnFlag());
    conversion_flags_.AddTo(flags);
    session_flags_.AddTo(flags);
    return flags;
  }

  Status Run() override {
    THAW_ASSIGN_OR_RETURN(const ConversionRules rules, conversion_flags_.Read());
    THAW_ASSIGN_OR_RETURN(const auto registry, CurrentRegistry());
    THAW_ASSIGN_OR_RETURN(const auto model, model_flags_.Load());
    THAW_ASSIGN_OR_RETURN(const Checkpoint checkpoint, Checkpoint::Open(path_));
    THAW_ASSIGN_OR_RETURN(const ConversionPlan plan,
                          PlanConversion(*model, *registry, checkpoint, rules));
    Session session(std::make_shared<const SharedModel>(model), registry, session_flags_.Options());
    return Use(plan, checkpoint, session);
  }

 protected:
  virtual Flag OwnFlag() = 0;
  // The session has not been started.
  virtual Status Use(const ConversionPlan& plan, const Checkpoint& checkpoint,
                     Session& session) = 0;
  const std::string& model_path() const { return model_flags_.path(); }

 private:
  ModelFlags model_flags_;
  ConversionFlags conversion_flags_;
  SessionFlags session_flags_;
  std::string path_;
};

class CheckpointDiffCommand : public PlanningCommand {
 public:
  std::string name() const override { return "diff"; }
  std::string help() const override {
    return "Hold a checkpoint against a model, and propose a mapping";
  }

 private:
  Flag OwnFlag() override { return {"--json", &json_, "", "Print JSON"}; }

  Status Use(const ConversionPlan& plan, const Checkpoint& /*checkpoint*/,
             Session& /*session*/) override {
    if (PrintCheckpointDiff(plan, json_)) return OkStatus();
    THAW_REQUIRE(plan.problems.empty(),
                 "the checkpoint does not fit the graph, and converting it leaves ",
                 Count(plan.problems.size(), "problem"), "; see --rule");
    THAW_REQUIRE(plan.mapping.empty(),
                 "the checkpoint does not fit the graph as it is; 'thaw checkpoint convert' "
                 "applies the mapping");
    return InvalidArgument("the graph restores the checkpoint, but leaves ",
                           Count(plan.unused.size(), "weight"), " unused");
  }

  bool json_ = false;
};

class CheckpointConvertCommand : public PlanningCommand {
 public:
  std::string name() const override { return "convert"; }
  std::string help() const override {
    return "Rewrite a checkpoint with the names and packing of a model";
  }

  Status CheckFlags() const override {
    std::error_code error;
    THAW_REQUIRE(
        !out_.empty() && !out_.ends_with('/') && !std::filesystem::is_directory(out_, error),
        "--out takes a prefix such as 'converted/model', not a folder");
    return OkStatus();
  }

 private:
  Flag OwnFlag() override {
    return {"--out", &out_, "PREFIX", "Where to write the new checkpoint", true};
  }

  Status Use(const ConversionPlan& plan, const Checkpoint& checkpoint, Session& session) override {
    THAW_REQUIRE(!IsSameFile(out_ + ".index", checkpoint.path() + ".index") &&
                     !IsSameFile(out_, checkpoint.path()),
                 "--out names the checkpoint that is being converted; choose another prefix");
    THAW_RETURN_IF_ERROR(plan.Check());
    // A SavedModel has no initialisers: its own checkpoint gives what is skipped.
    if (!plan.skipped.empty()) THAW_RETURN_IF_ERROR(StartSession(session));
    THAW_ASSIGN_OR_RETURN(const auto tensors, ConvertTensors(plan, checkpoint, session));
    THAW_RETURN_IF_ERROR(WriteCheckpoint(out_, tensors));
    THAW_RETURN_IF_ERROR(PlaceMetaGraph(session.model()));
    PrintConversion(plan);
    for (const std::string& warning : plan.warnings) PrintNote("warning: " + warning);
    PrintLine(Cat("Wrote ", Count(tensors.size(), "tensor"), " to ", out_));
    return OkStatus();
  }

  // A later conversion reads the forget bias and the layout of buffers from there.
  Status PlaceMetaGraph(const Model& model) const {
    const std::string path = out_ + ".meta";
    if (IsSameFile(path, model_path())) return OkStatus();
    std::error_code error;
    if (model.format.starts_with("MetaGraph") &&
        std::filesystem::is_regular_file(model_path(), error)) {
      THAW_ASSIGN_OR_RETURN(const FileBytes file, FileBytes::Open(model_path()));
      return WriteFileAtomically(path, file.view());
    }
    if (std::filesystem::exists(path, error)) {
      PrintNote(
          Cat("warning: '", path, "' is older than the new checkpoint, and may not describe it"));
    }
    return OkStatus();
  }

  std::string out_;
};

class CheckpointCommand : public Subcommand {
 public:
  std::string name() const override { return "checkpoint"; }
  std::string help() const override {
    return "List a checkpoint, compare it with a model, or convert it";
  }
  std::vector<Flag> Flags() override { return {}; }
  std::vector<Subcommand*> Children() override { return {&list_, &diff_, &convert_}; }
  Status Run() override { return Internal("only its subcommands run"); }

 private:
  CheckpointListCommand list_;
  CheckpointDiffCommand diff_;
  CheckpointConvertCommand convert_;
};

}  // namespace

std::unique_ptr<Subcommand> MakeCheckpointCommand() {
  return std::make_unique<CheckpointCommand>();
}

}  // namespace thaw::impl
