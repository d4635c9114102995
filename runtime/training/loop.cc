#include "runtime/training/loop.h"

#include <chrono>
#include <cmath>

#include "core/io/checkpoint_writer.h"
#include "runtime/monitoring/numerics.h"
#include "runtime/restore_nodes.h"
#include "runtime/stop_check.h"
#include "runtime/training/checkpoint_folder.h"
#include "runtime/training/event_log.h"
#include "runtime/training/numerics_watch.h"
#include "runtime/training/progress.h"
#include "runtime/training/trainer.h"

namespace thaw::impl {
namespace {

constexpr int64_t kDefaultKeep = 3;
constexpr std::chrono::minutes kDefaultTimeBetweenSaves(10);

// "3 weights: a, b, c"
std::string ListWeights(const std::vector<std::string>& names) {
  constexpr size_t kMostNames = 6;
  return Cat(Count(std::ssize(names), "weight"), ": ",
             Join(std::span(names).first(std::min(names.size(), kMostNames)), ", "),
             names.size() > kMostNames ? ", ..." : "");
}

bool FixesBatchSize(const Model& model, const NamedTensors& batch) {
  const NodeLookup nodes(model.graph.nodes);
  return std::ranges::any_of(batch, [&](const auto& array) {
    const NodeDef* node = nodes.Find(TensorNamed(model, array.first));
    if (node == nullptr || !node->op.starts_with("Placeholder") || !node->attrs.Has("shape")) {
      return false;
    }
    const PartialShape& shape = node->attrs.GetShape("shape");
    return shape.dim(0) != kUnknown;
  });
}

// Ends the runs inside `body` once `wants_to_stop` says so.
template <typename Condition, typename Body>
auto StoppingIf(const Condition& wants_to_stop, const Body& body) {
  const auto check = [&] { return wants_to_stop() ? Cancelled("it was stopped") : OkStatus(); };
  const StopCheck stop(check);
  return body();
}

// The batches of one pass, with the first at hand.
struct DataPass {
  static StatusOr<DataPass> Over(std::unique_ptr<BatchSource> batches, const Model& model,
                                 const TrainingConsole& console) {
    THAW_ASSIGN_OR_RETURN(Batch first, batches->Get(0));
    int64_t count = batches->count();
    if (batches->ends_short() && FixesBatchSize(model, first.arrays)) {
      console.note("the graph takes only whole batches, so the last rows are left out");
      --count;
    }
    return DataPass{std::move(batches), count, std::move(first.arrays)};
  }

  std::unique_ptr<BatchSource> batches;
  int64_t count = 0;
  NamedTensors sample;
};

class TrainingLoop {
 public:
  TrainingLoop(const TrainingOptions& options, const TrainingConsole& console, DataPass training,
               DataPass validation, Trainer trainer)
      : options_(options),
        console_(console),
        training_(std::move(training)),
        validation_(std::move(validation)),
        trainer_(std::move(trainer)),
        last_step_(options.steps.value_or(training_.count)) {}

  StatusOr<TrainingResult> Run() && {
    THAW_RETURN_IF_ERROR(TakeSteps());
    result_.steps = step();
    result_.session = std::move(trainer_).TakeSession();
    return std::move(result_);
  }

 private:
  Status TakeSteps() {
    THAW_RETURN_IF_ERROR(numerics_.CheckOptions());
    NoteWeights();
    THAW_RETURN_IF_ERROR(StoppingIf(console_.wants_to_stop, [&] { return StartOrResume(); }));
    // A slip in the validation data must not wait for the end of a pass.
    if (validation_.batches != nullptr) {
      const Status fits = trainer_.Bind(validation_.sample, Trainer::Purpose::kEvaluate).status();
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

  bool WantsToStop() {
    return result_.was_stopped = result_.was_stopped || console_.wants_to_stop();
  }

  void NoteWeights() const {
    const StepGraph& graph = trainer_.graph();
    if (!graph.trained.empty()) console_.note(Cat("training ", ListWeights(graph.trained)));
    if (!graph.without_gradient.empty()) {
      console_.note(Cat("no gradient reaches ", ListWeights(graph.without_gradient)));
    }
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

  StatusOr<Trainer::Feeds> NextFeeds() {
    const int64_t index = step() % training_.count;
    THAW_ASSIGN_OR_RETURN(const Batch batch, training_.batches->Get(index));
    StatusOr<Trainer::Feeds> feeds = trainer_.Bind(batch.arrays, Trainer::Purpose::kStep);
    THAW_RETURN_IF_ERROR(InStep(feeds.status(), step()));
    return feeds;
  }

  Status InStep(const Status& status, int64_t steps_before) const {
    if (status.ok()) return status;
    const std::string batch = training_.batches->Describe(steps_before % training_.count);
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
    StatusOr<Trainer::Feeds> feeds = NextFeeds();
    if (!feeds.ok()) return SaveAndFail(feeds.status());
    const int64_t steps_before = step();
    // A step that has begun to write is finished, as half of one cannot be saved.
    const StatusOr<std::optional<double>> stepped =
        StoppingIf([&] { return WantsToStop() && trainer_.StepHasWrittenNothing(); },
                   [&] { return trainer_.Step(*std::move(feeds)); });
    const Status status = InStep(stepped.status(), steps_before);
    if (!status.ok() && numerics_.Failure()) return SaveAndFail(status);
    if (IsCutShort(status) && trainer_.StepHasWrittenNothing()) {
      return result_.was_stopped ? OkStatus() : SaveAndFail(status);
    }
    THAW_RETURN_IF_ERROR(NamingLastCheckpoint(status));
    numerics_.NoteMasked();
    if (const std::optional<double>& loss = *stepped) {
      THAW_RETURN_IF_ERROR(NamingLastCheckpoint(InStep(RecordLoss(*loss), steps_before)));
    }
    progress.FinishStep(step(), *stepped);

    const bool validates = step() % options_.validate_every.value_or(training_.count) == 0;
    if (validation_.batches != nullptr && (validates || step() == last_step_)) {
      if (const Status failure = Validate(progress); !failure.ok()) return SaveAndFail(failure);
    }
    return IsTimeToSave() ? Save() : OkStatus();
  }

  Status RecordLoss(double loss) {
    result_.losses.push_back(loss);
    if (log_) THAW_RETURN_IF_ERROR(log_->Add(step(), "loss", loss));
    THAW_REQUIRE(std::isfinite(loss), "the loss is ", std::isnan(loss) ? "NaN" : "infinite",
                 ", so training stops without saving; --check-numerics finds the cause");
    return OkStatus();
  }

  Status Validate(TrainingProgress& progress) {
    double sum = 0;
    int64_t weights = 0;
    for (int64_t i = 0; i < validation_.count; ++i) {
      if (WantsToStop()) return OkStatus();
      THAW_ASSIGN_OR_RETURN(const Batch batch, validation_.batches->Get(i));
      const auto feeds = trainer_.Bind(batch.arrays, Trainer::Purpose::kEvaluate);
      const StatusOr<double> loss =
          StoppingIf([&] { return WantsToStop(); },
                     [&] { return feeds.ok() ? trainer_.Evaluate(*feeds) : feeds.status(); });
      if (result_.was_stopped) return OkStatus();
      THAW_RETURN_IF_ERROR(
          WithContext(loss.status(), Cat("validation (", validation_.batches->Describe(i), ")")));
      sum += *loss * static_cast<double>(batch.weight);
      weights += batch.weight;
    }
    const double mean = sum / static_cast<double>(weights);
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
    if (step() == saved_step_) return OkStatus();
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
  DataPass training_;
  DataPass validation_;
  Trainer trainer_;
  int64_t last_step_;
  NumericsWatch numerics_{options_, console_, trainer_};

  std::optional<CheckpointFolder> folder_;
  std::optional<EventLog> log_;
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
  THAW_ASSIGN_OR_RETURN(DataPass training,
                        DataPass::Over(std::move(data.training), model, console));
  DataPass validation;
  if (data.validation != nullptr) {
    THAW_ASSIGN_OR_RETURN(validation, DataPass::Over(std::move(data.validation), model, console));
  }
  const auto create = [&] {
    return Trainer::Create(model, options, training.sample, std::move(host));
  };
  THAW_ASSIGN_OR_RETURN(Trainer trainer, StoppingIf(console.wants_to_stop, create));
  return TrainingLoop(options, console, std::move(training), std::move(validation),
                      std::move(trainer))
      .Run();
}

}  // namespace thaw::impl
