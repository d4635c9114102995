#include "runtime/training/loop.h"

#include <chrono>
#include <cmath>

#include "core/io/checkpoint_writer.h"
#include "runtime/monitoring/numerics.h"
#include "runtime/stop_check.h"
#include "runtime/training/checkpoint_folder.h"
#include "runtime/training/dealer.h"
#include "runtime/training/event_log.h"
#include "runtime/training/notes.h"
#include "runtime/training/numerics_watch.h"
#include "runtime/training/progress.h"
#include "runtime/training/team.h"
#include "runtime/training/trainer.h"

namespace thaw::impl {
namespace {

constexpr int64_t kDefaultKeep = 3;
constexpr std::chrono::minutes kDefaultTimeBetweenSaves(10);

// What every rank must agree on, besides the model.
std::string SpellPlan(const TrainingOptions& options, const Dealer& training,
                      const std::optional<Dealer>& validation) {
  const int64_t pass = training.steps_in_pass();
  std::string plan = Cat(UpdateFlags(options), " --steps ", options.steps.value_or(pass));
  if (options.batch_size) plan += Cat(" --batch-size ", *options.batch_size);
  if (validation) plan += Cat(" --validate-every ", options.validate_every.value_or(pass));
  return Cat(plan, ", and data for ", Count(pass, "step"));
}

// Ends the runs inside `body` once `wants_to_stop` says so.
template <typename Condition, typename Body>
auto StoppingIf(const Condition& wants_to_stop, const Body& body) {
  const auto check = [&] { return wants_to_stop() ? Cancelled("it was stopped") : OkStatus(); };
  const StopCheck stop(check);
  return body();
}

class TrainingLoop {
 public:
  TrainingLoop(const TrainingOptions& options, const TrainingConsole& console, Team team,
               Dealer training, std::optional<Dealer> validation, Trainer trainer)
      : options_(options),
        console_(console),
        team_(team),
        training_(std::move(training)),
        validation_(std::move(validation)),
        trainer_(std::move(trainer)),
        last_step_(options.steps.value_or(training_.steps_in_pass())) {}

  StatusOr<TrainingResult> Run() && {
    THAW_RETURN_IF_ERROR(TakeSteps());
    result_.steps = step();
    result_.session = std::move(trainer_).TakeSession();
    return std::move(result_);
  }

 private:
  Status TakeSteps() {
    THAW_RETURN_IF_ERROR(numerics_.CheckOptions());
    NoteWeights(trainer_.graph(), console_);
    if (team_.leads()) {
      THAW_RETURN_IF_ERROR(StoppingIf(console_.wants_to_stop, [&] { return StartOrResume(); }));
    }
    THAW_RETURN_IF_ERROR(trainer_.ShareStart());
    // A slip in the validation data must not wait for the end of a pass.
    if (validation_) {
      const Status fits =
          trainer_.Bind(validation_->sample(), Trainer::Purpose::kEvaluate).status();
      THAW_RETURN_IF_ERROR(WithContext(fits, "the validation data"));
    }
    if (folder_) {
      THAW_ASSIGN_OR_RETURN(log_, EventLog::Create(folder_->path(), step() + 1));
    }
    TrainingProgress progress(console_, step(), last_step_);
    while (step() < last_step_ && !WantsToStop()) THAW_RETURN_IF_ERROR(TakeStep(progress));
    return Save();
  }

  int64_t step() const { return trainer_.steps_done(); }

  // Several ranks stop only between steps, once all have heard of it.
  bool WantsToStop() {
    return result_.was_stopped =
               result_.was_stopped || (team_.is_alone() && console_.wants_to_stop());
  }

  Status StartOrResume() {
    std::optional<std::string> latest;
    if (!options_.checkpoint_dir.empty()) {
      THAW_ASSIGN_OR_RETURN(folder_, CheckpointFolder::Open(options_.checkpoint_dir));
      THAW_ASSIGN_OR_RETURN(latest, folder_->FindLatest());
    }
    if (latest) {
      THAW_ASSIGN_OR_RETURN(const Checkpoint checkpoint,
                            Checkpoint::Open(*latest, &trainer_.allowed_files()));
      if (Trainer::CanResume(checkpoint)) return Resume(checkpoint);
    }
    const std::string start =
        options_.checkpoint.empty() ? latest.value_or("") : options_.checkpoint;
    if (start.empty()) return trainer_.Start(nullptr);
    THAW_ASSIGN_OR_RETURN(const Checkpoint checkpoint,
                          Checkpoint::Open(start, &trainer_.allowed_files()));
    console_.note(Cat("starting from the weights of ", checkpoint.path()));
    return WithContext(trainer_.Start(&checkpoint), checkpoint.path());
  }

  Status Resume(const Checkpoint& checkpoint) {
    THAW_RETURN_IF_ERROR(
        WithContext(trainer_.Resume(checkpoint), Cat("cannot resume ", checkpoint.path())));
    console_.note(Cat("resuming ", checkpoint.path(),
                      step() < last_step_ ? "" : ", which leaves no step to take"));
    result_.checkpoint = checkpoint.path();
    saved_step_ = step();
    return RecordLatestCheckpoint(checkpoint.path());  // A kill may have come before this.
  }

  struct ReadyStep {
    Trainer::Feeds feeds;
    Team::StepTerms terms;
  };

  StatusOr<ReadyStep> PrepareStep() {
    THAW_ASSIGN_OR_RETURN(const Batch batch, training_.ForStep(step()));
    StatusOr<Trainer::Feeds> feeds = trainer_.Bind(batch.arrays, Trainer::Purpose::kStep);
    THAW_RETURN_IF_ERROR(InStep(feeds.status(), step()));
    THAW_ASSIGN_OR_RETURN(const Team::StepTerms terms,
                          team_.BeginStep(batch, console_.wants_to_stop()));
    return ReadyStep{*std::move(feeds), terms};
  }

  Status InStep(const Status& status, int64_t steps_before) const {
    if (status.ok()) return status;
    const std::string batch = training_.Describe(steps_before);
    return WithContext(status, Cat("step ", steps_before + 1, " (", batch, ")"));
  }

  // For a failure that leaves the state whole, so that the work so far is not lost.
  Status SaveAndFail(const Status& failure) {
    const std::optional<NumericsReport> report = numerics_.Failure();
    Status told = report ? numerics_.WithReplay(failure) : failure;
    if (step() > 0 && folder_ && Save().ok()) told = NamingLastCheckpoint(told);
    return report ? WithNumericsReport(told, *report) : told;
  }

  Status NamingLastCheckpoint(const Status& failure) const {
    if (failure.ok() || result_.checkpoint.empty()) return failure;
    return {failure.code(),
            Cat(MessageOf(failure), "\nThe last checkpoint is ", result_.checkpoint)};
  }

  // Not for a fault of the model or the data, so the work so far is worth going on with.
  static bool IsCutShort(const Status& status) {
    return absl::IsCancelled(status) || absl::IsDeadlineExceeded(status) ||
           absl::IsResourceExhausted(status);
  }

  Status TakeStep(TrainingProgress& progress) {
    StatusOr<ReadyStep> ready = PrepareStep();
    if (!ready.ok()) return SaveAndFail(ready.status());
    result_.was_stopped = ready->terms.stops;
    if (result_.was_stopped) return OkStatus();
    const int64_t steps_before = step();
    // A step that has begun to write is finished, as half of one cannot be saved.
    const StatusOr<std::optional<double>> stepped =
        StoppingIf([&] { return WantsToStop() && trainer_.StepHasWrittenNothing(); },
                   [&] { return trainer_.Step(std::move(ready->feeds), ready->terms.share); });
    if (!stepped.ok()) return AfterFailedStep(InStep(stepped.status(), steps_before));
    numerics_.NoteMasked();
    if (std::exchange(is_first_step_, false) && !team_.is_alone()) {
      NoteExchange(trainer_, team_.place().size, console_);
    }
    const StatusOr<Team::StepOutcome> outcome =
        team_.EndStep(*stepped, ready->terms.share, trainer_.exchange().has_sent_nan_or_infinity());
    THAW_RETURN_IF_ERROR(NamingLastCheckpoint(outcome.status()));
    THAW_RETURN_IF_ERROR(NamingLastCheckpoint(Record(*outcome)));
    progress.FinishStep(step(), outcome->loss);

    const bool validates =
        step() % options_.validate_every.value_or(training_.steps_in_pass()) == 0;
    if (validation_ && (validates || step() == last_step_)) {
      if (const Status failure = Validate(*validation_, progress); !failure.ok()) {
        return SaveAndFail(failure);
      }
    }
    return IsTimeToSave() ? Save() : OkStatus();
  }

  Status AfterFailedStep(const Status& own) {
    if (numerics_.Failure()) return SaveAndFail(own);
    const Status others = team_.failure();
    const Status& status = others.ok() ? own : others;
    if ((IsCutShort(status) || !others.ok()) && trainer_.StepHasWrittenNothing()) {
      return result_.was_stopped ? OkStatus() : SaveAndFail(status);
    }
    return NamingLastCheckpoint(status);
  }

  // A NaN has spread to every rank by now, so the one that it came from reports it.
  Status Record(const Team::StepOutcome& outcome) {
    const bool reports = outcome.flawed_rank.value_or(0) == team_.place().rank;
    Status flaw;
    if (const std::optional<double>& loss = outcome.loss) {
      result_.losses.push_back(*loss);
      if (log_) THAW_RETURN_IF_ERROR(log_->Add(step(), "loss", *loss));
      if (!std::isfinite(*loss)) {
        flaw =
            InvalidArgument("the loss is ", std::isnan(*loss) ? "NaN" : "infinite",
                            ", so training stops without saving; --check-numerics finds the cause");
      }
    }
    // A graph that scales its loss expects infinite gradients, and skips their update.
    if (flaw.ok() && outcome.flawed_rank && reports) flaw = trainer_.CheckFinite();
    if (!flaw.ok() && reports) return InStep(flaw, step() - 1);
    return outcome.flawed_rank ? team_.HearReport() : flaw;
  }

  Status Validate(Dealer& validation, TrainingProgress& progress) {
    std::vector<double> totals = {0, 0};  // Of the weighted losses, and of the weights.
    for (int64_t i = 0; i < validation.steps_in_pass(); ++i) {
      if (WantsToStop()) return OkStatus();
      THAW_ASSIGN_OR_RETURN(const Batch batch, validation.ForStepOfPass(i));
      if (batch.weight == 0) continue;
      const auto feeds = trainer_.Bind(batch.arrays, Trainer::Purpose::kEvaluate);
      const StatusOr<double> loss =
          StoppingIf([&] { return WantsToStop(); },
                     [&] { return feeds.ok() ? trainer_.Evaluate(*feeds) : feeds.status(); });
      if (result_.was_stopped) return OkStatus();
      THAW_RETURN_IF_ERROR(
          WithContext(loss.status(), Cat("validation (", validation.Describe(i), ")")));
      totals[0] += *loss * static_cast<double>(batch.weight);
      totals[1] += static_cast<double>(batch.weight);
    }
    THAW_ASSIGN_OR_RETURN(totals, team_.Sum(std::move(totals)));
    const double mean = totals[0] / totals[1];
    result_.validation_losses.emplace_back(step(), mean);
    progress.Note(Cat("step ", step(), "  validation loss ", FormatLoss(mean)));
    return log_ ? log_->Add(step(), "validation_loss", mean) : OkStatus();
  }

  bool IsTimeToSave() const {
    if (options_.save_every) return step() % *options_.save_every == 0;
    return std::chrono::steady_clock::now() - saved_at_ >= kDefaultTimeBetweenSaves;
  }

  // A NaN can reach the weights a step before it shows in the loss, so this looks first.
  Status Save() {
    if (step() == saved_step_ || !team_.leads()) return OkStatus();
    THAW_RETURN_IF_ERROR(
        NamingLastCheckpoint(WithContext(trainer_.CheckFinite(), "training stops without saving")));
    if (folder_) {
      const std::string prefix = folder_->PrefixFor(step());
      THAW_RETURN_IF_ERROR(NamingLastCheckpoint(trainer_.Save(prefix)));
      folder_->Prune(step(), options_.keep.value_or(kDefaultKeep) - 1);
      result_.checkpoint = prefix;
      THAW_RETURN_IF_ERROR(RecordLatestCheckpoint(prefix));  // Drops those that have gone.
    }
    saved_step_ = step();
    saved_at_ = std::chrono::steady_clock::now();
    return log_ ? log_->Flush() : OkStatus();
  }

  const TrainingOptions& options_;
  const TrainingConsole& console_;
  Team team_;
  Dealer training_;
  std::optional<Dealer> validation_;
  Trainer trainer_;
  int64_t last_step_;
  NumericsWatch numerics_{options_, console_, trainer_};

  std::optional<CheckpointFolder> folder_;
  std::optional<EventLog> log_;
  bool is_first_step_ = true;
  int64_t saved_step_ = -1;
  std::chrono::steady_clock::time_point saved_at_ = std::chrono::steady_clock::now();
  TrainingResult result_;
};

}  // namespace

StatusOr<TrainingResult> RunTraining(const Model& model, const TrainingOptions& options,
                                     TrainingData data, TrainingHost host,
                                     const TrainingConsole& console) {
  THAW_RETURN_IF_ERROR(CheckTrainingOptions(options));
  THAW_REQUIRE(data.validation == nullptr || !options.loss.empty(), "validation needs a loss");
  THAW_REQUIRE(data.validation != nullptr || !options.validate_every,
               "there is no validation data");
  if (data.training == nullptr) {
    THAW_REQUIRE(options.steps, "with no data, the number of steps must be given");
    THAW_ASSIGN_OR_RETURN(data.training, ListBatches({NamedTensors()}));
  }
  Team team(host.ranks);
  THAW_ASSIGN_OR_RETURN(Dealer training,
                        Dealer::Over(std::move(data.training), model, team.place(), console));
  std::optional<Dealer> validation;
  if (data.validation != nullptr) {
    THAW_ASSIGN_OR_RETURN(validation,
                          Dealer::Over(std::move(data.validation), model, team.place(), console));
  }
  THAW_RETURN_IF_ERROR(team.CheckSameJob(model, SpellPlan(options, training, validation)));
  const auto create = [&] {
    return Trainer::Create(model, options, training.sample(), std::move(host));
  };
  THAW_ASSIGN_OR_RETURN(Trainer trainer, StoppingIf(console.wants_to_stop, create));
  return TrainingLoop(options, console, team, std::move(training), std::move(validation),
                      std::move(trainer))
      .Run();
}

}  // namespace thaw::impl
