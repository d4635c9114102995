// thaw run
#include <algorithm>

#include "api/internal/exchange.h"
#include "core/io/npy.h"
#include "runtime/monitoring/replay_files.h"
#include "tools/print_placement.h"
#include "tools/print_tensor.h"
#include "tools/run_flags.h"
#include "tools/subcommand.h"

namespace thaw::impl {
namespace {

class RunCommand : public Subcommand {
 public:
  std::string name() const override { return "run"; }
  std::string help() const override { return "Run a model once, and print or save the results"; }

  std::vector<Flag> Flags() override {
    std::vector<Flag> flags = {
        {"--out", &out_, "FILE.npz", "Save the results; a single one may go to FILE.npy"},
        {"--placement", &shows_placement_, "", "Also print where the nodes ran, and why"},
        {"--compare-devices", &watch_.compare_devices, "",
         "Check each node on a GPU against the CPU"},
    };
    watch_.AddTo(flags);
    run_.AddTo(flags);
    return flags;
  }

  Status CheckFlags() const override {
    THAW_RETURN_IF_ERROR(watch_.Check());
    return run_.Check();
  }

  Status Run() override {
    if (!watch_.save_replay.empty()) THAW_RETURN_IF_ERROR(CheckReplayFolder(watch_.save_replay));
    THAW_ASSIGN_OR_RETURN(const ReadyRun run, run_.Prepare(watch_));
    THAW_REQUIRE(!out_.ends_with(".npy") || run.labels.size() == 1, "an .npy file cannot hold ",
                 Count(run.labels.size(), "result"), "; use --out FILE.npz");
    std::vector<Tensor> results;
    const Status ran = run.session->Run(*run.callable, run.feeds, results);
    watch_.PrintReport(*run.session, ran.ok());
    if (!watch_.save_replay.empty() && NumericsReportIn(ran)) return SaveReplay(*run.session, ran);
    THAW_RETURN_IF_ERROR(run.Explain(ran));
    THAW_RETURN_IF_ERROR(Report(run.labels, results));
    if (shows_placement_ && !watch_.json) PrintPlacement(run.session->Placement());
    return OkStatus();
  }

 private:
  Status SaveReplay(Session& session, const Status& failure) const {
    StatusOr<std::string> command = SaveFailedRun(session, watch_.save_replay);
    if (command.ok()) command = Cat(run_.Command(), " ", *command);
    return WithReplayCommand(failure, command);
  }

  Status Report(const std::vector<std::string>& labels, const std::vector<Tensor>& results) const {
    NamedTensors named;
    for (size_t i = 0; i < results.size(); ++i) {
      if (std::find(labels.begin(), labels.end(), labels[i]) != labels.begin() + i) continue;
      THAW_ASSIGN_OR_RETURN(Tensor result, ConvertResult(results[i], labels[i]));
      named.emplace_back(labels[i], std::move(result));
    }
    if (out_.ends_with(".npy")) return WriteNpy(out_, named.front().second);
    if (!out_.empty()) return WriteNpz(out_, named);
    if (watch_.json) return OkStatus();
    for (const auto& [name, tensor] : named) PrintTensor(name, tensor);
    return OkStatus();
  }

  RunFlags run_;
  WatchFlags watch_;
  std::string out_;
  bool shows_placement_ = false;
};

}  // namespace

std::unique_ptr<Subcommand> MakeRunCommand() { return std::make_unique<RunCommand>(); }

}  // namespace thaw::impl
