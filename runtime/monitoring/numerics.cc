#include "runtime/monitoring/numerics.h"

#include <algorithm>
#include <mutex>

#include "runtime/monitoring/json.h"

namespace thaw::impl {
namespace {

constexpr char kReportPayload[] = "thaw/numerics";

// A variable may start with any given value, be reset to a given infinity, and keep its own: think
// of a lowest loss so far.
bool IsMeant(const Source& source, const OriginTracker::Write& write, const OpSchema& op) {
  const Origin& origin = source.witness->origin;
  if (origin.kind == Origin::Kind::kMade) return false;
  if (!write.before.has_value()) return true;
  if (source.flaw == Flaw::kNan || origin.kind == Origin::Kind::kFed) return false;
  return origin.kind == Origin::Kind::kVariable ? origin.node == write.variable->name()
                                                : IsAssignment(op);
}

}  // namespace

NumericsCheck* NumericsCheck::Of(const Session& session) {
  return dynamic_cast<NumericsCheck*>(session.watcher());
}

Status NumericsCheck::BeginRun(const Plan& plan, std::span<Tensor> slots) {
  constexpr size_t kMostRequests = 1024;
  plan_ = &plan;
  report_ = {.is_training = training_step_.has_value()};
  evidence_.reset();
  if (requests_.size() > kMostRequests) requests_.clear();
  const Request& request = plan.request;
  RequestFacts& facts = requests_[Cat(request.feeds, request.fetches, request.targets)];
  // Constants never change, but a plan that is compiled anew may have placed them otherwise.
  if (facts.plan != &plan) {
    facts.flawed_constants.clear();
    for (const Plan::Port& constant : plan.constant_names) {
      if (!FindFlaws(slots[constant.slot]).empty()) facts.flawed_constants.push_back(constant);
    }
    facts.plan = &plan;
  }
  report_.step = std::exchange(training_step_, std::nullopt).value_or(++facts.runs);
  for (const Plan::Port& feed : plan.feeds) feeds_.push_back(slots[feed.slot]);
  old_positions_ = RandomStreams::Of(session_.state())->Tell();
  tracker_.emplace(plan, slots, Evaluator{session_.registry(), *host_, session_.state()},
                   facts.flawed_constants);
  return OkStatus();
}

Status NumericsCheck::Before(const Instruction& instruction) {
  current_ = &instruction;
  tracker_->Before(instruction);
  for (const OriginTracker::Write& write : tracker_->writes())
    old_values_.try_emplace(write.variable, write.before);
  return OkStatus();
}

Status NumericsCheck::After(const Instruction& instruction) {
  // Else a GPU would report a bad input only after the origins of that input are forgotten.
  Device* device = instruction.opcode == Opcode::kKernel ? instruction.step->device : nullptr;
  if (device != nullptr && !device->Synchronize().ok()) return device->EndRun();
  tracker_->After(instruction);
  for (const OriginTracker::Write& write : tracker_->writes()) {
    if (write.taint == nullptr) continue;
    const OpCall& call = instruction.step->call;
    std::vector<Source> sources = write.taint->sources;
    std::erase_if(sources, [&](const Source& each) { return IsMeant(each, write, *call.op); });
    if (Blame(sources, Cat(write.variable->Describe(), ", through '", call.name, "'")))
      return InvalidArgument("not finite");  // EndRun gives the report in its place.
  }
  return OkStatus();
}

void NumericsCheck::EndIteration(const Instruction& end, bool repeats) {
  tracker_->EndIteration(end, repeats);
}

Status NumericsCheck::EndRun(Status status) {
  if (culprit_ != nullptr) status = OkStatus();
  if (tracker_ && culprit_ == nullptr) BlameInputsOrFetches(!status.ok());
  if (tracker_) report_.masked = tracker_->origins();
  if (culprit_ != nullptr) {
    // The run may have ended early, so only what was seen to vanish counts as masked.
    std::erase_if(report_.masked, [&](const Origin& each) {
      return each.masked_by.empty() || each.node == culprit_->origin.node;
    });
    status.Update(Catching([&] { return Undo(); }));
    KeepEvidence();
    const std::string text = FailureText(report_);
    status =
        WithNumericsReport(status.ok() ? InvalidArgument(text)
                                       : Status(status.code(), Cat(MessageOf(status), "\n", text)),
                           report_);
  }
  tracker_.reset();
  feeds_.clear();
  old_values_.clear();
  culprit_ = nullptr;
  return status;
}

bool NumericsCheck::Blame(std::span<const Source> sources, std::string reaches) {
  const Source* source = LikeliestSource(sources, Flaw::kNan);
  if (source == nullptr) return false;
  culprit_ = source->witness;
  report_.origin = culprit_->origin;
  report_.reaches = std::move(reaches);
  if (source->became_nan_at != nullptr) report_.became_nan_at = source->became_nan_at->name;
  return true;
}

// A node that refuses its input, as CheckNumerics does, is as good a reason as a fetch.
void NumericsCheck::BlameInputsOrFetches(bool has_failed) {
  std::vector<Source> sources;
  std::vector<std::string> places;  // For each source.
  const auto add = [&](const TaintPtr& taint, const std::string& place) {
    if (taint != nullptr)
      sources.insert(sources.end(), taint->sources.begin(), taint->sources.end());
    places.resize(sources.size(), place);
  };
  if (has_failed) {
    for (const TaintedValue& input : tracker_->inputs())
      add(input.taint, Cat("the node '", current_->step->call.name, "', which failed"));
  } else {
    for (const auto& [slot, name] : plan_->fetches)
      add(tracker_->taint(slot), Cat("the fetch '", name, "'"));
  }
  if (const Source* source = LikeliestSource(sources, Flaw::kNan))
    Blame({source, 1}, places[source - sources.data()]);
}

void NumericsCheck::KeepEvidence() {
  Evidence& evidence = evidence_.emplace(Evidence{plan_->request});
  for (size_t i = 0; i < feeds_.size(); ++i)
    evidence.feeds.emplace_back(plan_->request.feeds[i], feeds_[i].Clone());
  for (size_t i = 0; i < culprit_->inputs.size(); ++i) {
    if (culprit_->inputs[i].has_value())
      evidence.node_inputs.emplace_back(Cat("input_", i), culprit_->inputs[i]);
  }
}

Status NumericsCheck::Undo() {
  const std::unique_lock writing(session_.state().state_mutex());
  for (const auto& [variable, value] : old_values_) {
    variable->Clear();
    if (value.has_value()) THAW_RETURN_IF_ERROR(variable->Assign(value));
  }
  RandomStreams::Of(session_.state())->Seek(old_positions_);
  report_.restored_variables = !old_values_.empty();
  return OkStatus();
}

Status WithNumericsReport(Status error, const NumericsReport& report) {
  error.SetPayload(kReportPayload, absl::Cord(NumericsJson(report)));
  return error;
}

std::optional<std::string> NumericsReportIn(const Status& error) {
  const auto payload = error.GetPayload(kReportPayload);
  if (!payload) return std::nullopt;
  return std::string(*payload);
}

}  // namespace thaw::impl
