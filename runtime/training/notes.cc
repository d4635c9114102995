#include "runtime/training/notes.h"

#include <algorithm>
#include <span>

#include "core/bytes.h"

namespace thaw::impl {
namespace {

// "3 weights: a, b, c"
std::string ListSome(std::string_view noun, const std::vector<std::string>& names) {
  constexpr size_t kMostNames = 6;
  return Cat(Count(std::ssize(names), noun), ": ",
             Join(std::span(names).first(std::min(names.size(), kMostNames)), ", "),
             names.size() > kMostNames ? ", ..." : "");
}

}  // namespace

void NoteWeights(const StepGraph& graph, const TrainingConsole& console) {
  if (!graph.trained.empty()) console.note(Cat("training ", ListSome("weight", graph.trained)));
  if (!graph.without_gradient.empty()) {
    console.note(Cat("no gradient reaches ", ListSome("weight", graph.without_gradient)));
  }
}

void NoteExchange(const Trainer& trainer, int ranks, const TrainingConsole& console) {
  const GradientExchange& exchange = trainer.exchange();
  console.note(Cat(ranks, " ranks; in a step each sends ", FormatBytes(exchange.traffic().bytes),
                   " in ", Count(exchange.traffic().buckets, "bucket")));
  if (!exchange.notice.empty()) console.note(exchange.notice);
  const std::set<std::string>& own = trainer.own_writes();
  if (own.empty()) return;
  console.note(
      Cat("each rank keeps its own result of ", ListSome("write", {own.begin(), own.end()})));
}

}  // namespace thaw::impl
