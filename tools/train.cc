// thaw train
#include "api/internal/train.h"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "runtime/monitoring/numerics.h"
#include "runtime/training/progress.h"
#include "tools/model_flags.h"
#include "tools/subcommand.h"
#include "tools/terminal.h"
#include "tools/watch_flags.h"

namespace thaw::impl {
namespace {

std::atomic<int> stop_signal = 0;

// The first signal of each kind asks for a stop that saves; the second ends the process.
void CatchStopSignals() {
  struct sigaction action = {};
  action.sa_handler = [](int number) { stop_signal = number; };
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  for (const int number : {SIGINT, SIGTERM}) sigaction(number, &action, nullptr);
}

TrainingConsole StandardErrorConsole() {
  TrainingConsole console{.note = PrintNote, .wants_to_stop = [] { return stop_signal != 0; }};
  const char* terminal = std::getenv("TERM");
  if (isatty(STDERR_FILENO) != 0 && (terminal == nullptr || std::string_view(terminal) != "dumb")) {
    console.draw = [](std::string_view text) { std::fwrite(text.data(), 1, text.size(), stderr); };
  }
  return console;
}

void PrintTrainingResult(const TrainingResult& result) {
  PrintLine(Cat("steps: ", result.steps));
  if (!result.losses.empty()) PrintLine(Cat("loss: ", FormatLoss(result.losses.back())));
  if (!result.validation_losses.empty()) {
    PrintLine(Cat("validation loss: ", FormatLoss(result.validation_losses.back().second)));
  }
  if (!result.checkpoint.empty()) PrintLine(Cat("checkpoint: ", result.checkpoint));
}

class TrainCommand : public Subcommand {
 public:
  std::string name() const override { return "train"; }
  std::string help() const override { return "Train a model, by its own train op or by a loss"; }

  std::vector<Flag> Flags() override {
    std::vector<Flag> flags = {
        {"--loss", &options_.loss, "TENSOR", "What to minimise; with --train-op, what to show"},
        {"--train-op", &options_.train_op, "OP", "Run the graph's own update"},
        {"--optimizer", &options_.optimizer, "NAME", "sgd, momentum, adam (the default) or nadam"},
        {"--learning-rate", &options_.learning_rate, "X",
         "Default: 0.001, or 0.01 for sgd and momentum"},
        {"--clip-norm", &options_.clip_norm, "X", "Clip the gradients to this global norm"},
        {"--only", &options_.only, "PATTERN", "Train only the weights that match, as in 'dense/*'"},
        {"--unfreeze", &options_.unfreeze, "", "Train a frozen graph's constant weights too"},
        {"--data", &data_, "PATH", "An .npz file of feeds, or a folder with one for each batch"},
        {"--batch-size", &options_.batch_size, "N", "Cut an .npz file into batches of N rows"},
        {"--steps", &options_.steps, "N", "Stop at step N. Default: after one pass over the data"},
        {"--validation-data", &validation_data_, "PATH", "As --data, to measure the loss on"},
        {"--validate-every", &options_.validate_every, "N", "Default: after each pass"},
        {"--no-memory-check", &options_.skips_memory_check, "",
         "Start even if the largest batch seems not to fit"},
        {"--checkpoint", &options_.checkpoint, "PATH", "Start from these weights"},
        {"--checkpoint-dir", &options_.checkpoint_dir, "DIR", "Save and log there, and resume"},
        {"--save-every", &options_.save_every, "N", "Default: every ten minutes"},
        {"--keep", &options_.keep, "N", "How many checkpoints to keep. Default: 3"},
    };
    watch_.AddTo(flags);
    model_.AddTo(flags);
    session_.AddTo(flags);
    return flags;
  }

  Status CheckFlags() const override {
    THAW_RETURN_IF_ERROR(watch_.Check());
    return CheckTrainingOptions(options_);
  }

  Status Run() override {
    THAW_ASSIGN_OR_RETURN(ranks_, RankGroup::Join());
    StatusOr<TrainingResult> outcome = Catching([&] { return Train(); });
    const std::optional<std::string> report = NumericsReportIn(outcome.status());
    if (report && watch_.json) std::puts(report->c_str());
    if (ranks_ != nullptr) {
      const Status agreed = ranks_->Finish(outcome.status());
      if (!leads() && ranks_->all_know_the_end()) return WithoutMessage(agreed);
      THAW_RETURN_IF_ERROR(agreed);
    }
    if (stop_signal != 0 && absl::IsCancelled(outcome.status())) {
      PrintNote("stopped before the first step");
      std::raise(stop_signal);
    }
    THAW_ASSIGN_OR_RETURN(const TrainingResult result, std::move(outcome));
    if (watch_.json) {
      watch_.PrintReport(*result.session, /*has_passed=*/true);
    } else {
      PrintTrainingResult(result);
    }
    if (result.was_stopped) {
      PrintNote(Cat("stopped after step ", result.steps,
                    result.checkpoint.empty() ? "" : "; the same command resumes"));
      std::fflush(stdout);
      ranks_.reset();
      std::raise(stop_signal);  // So that a script that runs this command stops too.
    }
    return OkStatus();
  }

 private:
  bool leads() const { return ranks_ == nullptr || ranks_->place().rank == 0; }

  // Rank 0 speaks for all.
  static Status WithoutMessage(const Status& status) { return {status.code(), ""}; }

  StatusOr<TrainingResult> Train() {
    THAW_ASSIGN_OR_RETURN(const auto model, model_.Load());
    TrainingData data;
    THAW_ASSIGN_OR_RETURN(data.training, OpenData(data_));
    THAW_ASSIGN_OR_RETURN(data.validation, OpenData(validation_data_));
    TrainingConsole console = StandardErrorConsole();
    if (!leads()) console = {[](std::string_view) {}, nullptr, console.wants_to_stop};
    if (options_.checkpoint_dir.empty())
      console.note("no --checkpoint-dir, so nothing will be saved");

    CatchStopSignals();
    options_.save_replay = watch_.save_replay;
    options_.command = SpellCommand(name(), model_, session_);
    return TrainModel(*model, options_, std::move(data), watch_.Apply(session_.Options()), console,
                      ranks_.get());
  }

  StatusOr<std::unique_ptr<BatchSource>> OpenData(const std::string& path) const {
    if (path.empty()) return nullptr;
    return OpenBatches(path, options_.batch_size);
  }

  // It outlives the printing of an error, as the launcher ends all ranks once one has left.
  std::unique_ptr<RankGroup> ranks_;
  ModelFlags model_;
  SessionFlags session_;
  WatchFlags watch_;
  TrainingOptions options_;
  std::string data_;
  std::string validation_data_;
};

}  // namespace

std::unique_ptr<Subcommand> MakeTrainCommand() { return std::make_unique<TrainCommand>(); }

}  // namespace thaw::impl
