#include "api/internal/memory.h"

#include "core/bytes.h"
#include "python_stub/arrays.h"
#include "python_stub/session.h"
#include "python_stub/signals.h"
#include "runtime/memory/report.h"

namespace thaw::impl {
namespace {

// The native half of thaw.memory: the report as JSON, and as lines of text.
nb::tuple MemoryFromPython(nb::handle graph, const nb::dict& given) {
  if (!nb::isinstance<PyGraph>(graph)) Check(InvalidArgument("graph must come from thaw.load"));
  MemoryQuestion question{.fetches = NamesFromPython(given["fetches"], "a fetch"),
                          .targets = NamesFromPython(given["targets"], "a target"),
                          .measures = nb::cast<bool>(given["measure"])};
  for (const std::string& shape : NamesFromPython(given["shapes"], "a shape"))
    question.feeds.push_back(Unwrap(ParseShapeWish(shape)));
  for (const auto [key, value] : nb::borrow<nb::dict>(given["feeds"])) {
    const std::string name(TextOf(key, "a feed"));
    nb::object array = nb::borrow(value);
    question.feeds.push_back({.name = name, .value = ArrayFromPython(array, name).Clone()});
  }
  if (!given["limit"].is_none())
    question.limit = Unwrap(ParseBytes(TextOf(given["limit"], "limit")));
  if (!given["loss"].is_none()) {
    TrainingOptions& training = question.training.emplace();
    training.loss = TextOf(given["loss"], "loss");
    if (!given["optimizer"].is_none()) training.optimizer = TextOf(given["optimizer"], "optimizer");
    Check(CheckTrainingOptions(training));
  }
  const SessionOptions session = SessionOptionsFromPython(
      given["threads"], given["gpus"], nb::cast<bool>(given["strict_placement"]),
      nb::cast<bool>(given["optimize"]), nb::tuple());
  const std::shared_ptr<const Model> model = nb::cast<const PyGraph&>(graph).model->latest();
  const MemoryReport report =
      Unwrap(Interruptibly([&] { return ForecastMemory(model, question, session); }));
  nb::list lines;
  for (const std::string& line : MemoryLines(report)) lines.append(ToPython(line));
  return nb::make_tuple(ToPython(MemoryJson(report)), lines);
}

}  // namespace

void BindMemory(nb::module_& module) {
  module.def("forecast_memory", MemoryFromPython, nb::arg().none(), nb::arg());
}

}  // namespace thaw::impl
