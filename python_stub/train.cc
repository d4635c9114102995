// What thaw.train calls, once it has put its arguments in order.
#include "api/internal/train.h"

#include <optional>
#include <vector>

#include "python_stub/arrays.h"
#include "python_stub/session.h"
#include "python_stub/signals.h"

namespace thaw::impl {
namespace {

template <typename T>
std::optional<T> NumberOption(const nb::dict& options, const char* name) {
  const nb::object value = options[name];
  if (value.is_none()) return std::nullopt;
  T number{};
  if (!nb::try_cast(value, number)) {
    Check(InvalidArgument(name, " must be ", std::is_integral_v<T> ? "an int" : "a float", ", not ",
                          MessageText(nb::repr(value))));
  }
  return number;
}

TrainingOptions TrainingOptionsFromPython(const nb::dict& given) {
  const auto text = [&](const char* name) {
    return given[name].is_none() ? std::string() : std::string(TextOf(given[name], name));
  };
  const auto path = [&](const char* name) {
    return given[name].is_none() ? std::string() : PathOf(given[name], name);
  };
  TrainingOptions options{.loss = text("loss"),
                          .train_op = text("train_op"),
                          .optimizer = text("optimizer"),
                          .learning_rate = NumberOption<double>(given, "learning_rate"),
                          .clip_norm = NumberOption<double>(given, "clip_norm"),
                          .unfreeze = nb::cast<bool>(given["unfreeze"]),
                          .batch_size = NumberOption<int64_t>(given, "batch_size"),
                          .steps = NumberOption<int64_t>(given, "steps"),
                          .validate_every = NumberOption<int64_t>(given, "validate_every"),
                          .skips_memory_check = !nb::cast<bool>(given["check_memory"]),
                          .checkpoint = path("checkpoint"),
                          .checkpoint_dir = path("checkpoint_dir"),
                          .save_every = NumberOption<int64_t>(given, "save_every"),
                          .keep = NumberOption<int64_t>(given, "keep"),
                          .save_replay = path("save_replay")};
  for (nb::handle pattern : given["only"]) options.only.emplace_back(TextOf(pattern, "a pattern"));
  Check(CheckTrainingOptions(options));
  return options;
}

// Its tensors borrow the memory of arrays that this keeps alive.
class BorrowedData {
 public:
  // `data` is None, a path, a dict of arrays or a list of such dicts.
  std::unique_ptr<BatchSource> Open(nb::handle data, std::optional<int64_t> batch_size) {
    if (data.is_none()) return nullptr;
    if (nb::isinstance<nb::dict>(data)) return Unwrap(CutIntoBatches(Borrow(data), batch_size));
    if (nb::isinstance<nb::list>(data)) {
      std::vector<NamedTensors> batches;
      for (nb::handle batch : data) batches.push_back(Borrow(batch));
      return Unwrap(ListBatches(std::move(batches)));
    }
    const std::string path = PathOf(data, "the data's path");
    return Unwrap(WithoutGil([&] { return OpenBatches(path, batch_size); }));
  }

 private:
  NamedTensors Borrow(nb::handle arrays) {
    NamedTensors tensors;
    for (const auto [key, value] : nb::borrow<nb::dict>(arrays)) {
      const std::string_view name = TextOf(key, "a key of the data");
      tensors.emplace_back(name, ArrayFromPython(owners_.emplace_back(nb::borrow(value)), name));
    }
    return tensors;
  }

  std::vector<nb::object> owners_;
};

// Calls Python from a thread that has let go of the GIL. Any exception, Ctrl-C above all, stops
// the run, and is kept until the run has saved.
class PythonConsole {
 public:
  // `note` and `draw` take a str; either may be None.
  TrainingConsole Connect(nb::handle note, nb::handle draw) {
    TrainingConsole console{.note = Writer(note), .wants_to_stop = [this] { return Poll(); }};
    if (!draw.is_none()) console.draw = Writer(draw);
    return console;
  }

  // A second Ctrl-C does not wait for the end of a step.
  Status CheckPatience() {
    Poll();
    return has_raised_again_ ? Cancelled("it was stopped") : OkStatus();
  }

  void Rethrow() const {
    if (raised_) std::rethrow_exception(raised_);
  }

 private:
  void WithGil(absl::FunctionRef<void()> body) {
    const nb::gil_scoped_acquire held;
    try {
      body();
    } catch (const nb::python_error&) {
      if (!raised_) raised_ = std::current_exception();
    }
  }

  std::function<void(std::string_view)> Writer(nb::handle function) {
    return [this, function](std::string_view text) {
      if (!function.is_none()) WithGil([&] { function(ToPython(text)); });
    };
  }

  bool Poll() {
    if (std::exception_ptr raised = signals_.Handle()) {
      has_raised_again_ = raised_ != nullptr;
      if (!raised_) raised_ = std::move(raised);
    }
    return raised_ != nullptr;
  }

  PythonSignals signals_;
  std::exception_ptr raised_;
  bool has_raised_again_ = false;
};

nb::tuple Train(const PyGraph& graph, const nb::dict& given, nb::handle note, nb::handle draw) {
  const TrainingOptions options = TrainingOptionsFromPython(given);
  SessionOptions session_options = SessionOptionsFromPython(
      given["threads"], given["gpus"], nb::cast<bool>(given["strict_placement"]),
      nb::cast<bool>(given["optimize"]), given["allowed_paths"]);
  session_options.check_numerics = nb::cast<bool>(given["check_numerics"]);
  session_options.timeout = TimeoutFromPython(given["timeout"]);
  BorrowedData borrowed;
  TrainingData data{borrowed.Open(given["data"], options.batch_size),
                    borrowed.Open(given["validation_data"], options.batch_size)};
  PythonConsole python;
  const TrainingConsole console = python.Connect(note, draw);
  const std::shared_ptr<const Model> model = graph.model->latest();
  const auto check = [&] { return python.CheckPatience(); };
  const StopCheck stop(check);
  StatusOr<TrainingResult> outcome = WithoutGil(
      [&] { return TrainModel(*model, options, std::move(data), session_options, console); });
  if (absl::IsCancelled(outcome.status())) python.Rethrow();
  TrainingResult result = Unwrap(std::move(outcome));
  python.Rethrow();

  nb::list losses;
  for (double loss : result.losses) losses.append(loss);
  nb::dict validation_losses;
  for (const auto& [step, loss] : result.validation_losses)
    validation_losses[nb::cast(step)] = loss;
  return nb::make_tuple(SessionToPython(std::move(result.session)), result.steps, losses,
                        validation_losses, nb::bytes(result.checkpoint.c_str()));
}

}  // namespace

void BindTraining(nb::module_& module) {
  using nb::arg;
  module.def("run_training", Train, arg("graph"), arg("options"), arg("note").none(),
             arg("draw").none());
}

}  // namespace thaw::impl
