#include "runtime/training/trainer.h"

#include <algorithm>
#include <random>

#include "core/convert.h"
#include "core/random_streams.h"
#include "runtime/monitoring/numerics.h"
#include "runtime/restore.h"
#include "runtime/restore_match.h"
#include "runtime/restore_nodes.h"
#include "runtime/save.h"
#include "runtime/training/exchange_nodes.h"

namespace thaw::impl {
namespace {

// What a checkpoint has besides variables and slots, under kTrainingScope.
constexpr std::string_view kStepsKey = "steps_done";
constexpr std::string_view kUnsetKey = "unset_variables";
constexpr std::string_view kRandomNodesKey = "random_nodes";
constexpr std::string_view kRandomPositionsKey = "random_positions";
constexpr int64_t kWordsInPosition = 3;

std::string TrainingKey(std::string_view key) { return Cat(kTrainingScope, key); }

void RecordRandomStreams(SessionState& state, std::map<std::string, Tensor>& record) {
  std::vector<std::string> nodes;
  std::vector<uint64_t> words;
  for (const auto& [node, position] : RandomStreams::Of(state)->Tell()) {
    nodes.push_back(node);
    words.insert(words.end(), {position.seed, position.seed2, position.blocks_taken});
  }
  record[TrainingKey(kRandomNodesKey)] = Tensor::Vector(nodes);
  record[TrainingKey(kRandomPositionsKey)] = Convert(Tensor::Vector(words), DType::kInt64);
}

Status RestoreRandomStreams(SessionState& state, const Checkpoint& checkpoint) {
  THAW_ASSIGN_OR_RETURN(const Tensor nodes, checkpoint.Read(TrainingKey(kRandomNodesKey)));
  THAW_ASSIGN_OR_RETURN(const Tensor words, checkpoint.Read(TrainingKey(kRandomPositionsKey)));
  if (nodes.dtype() != DType::kString || words.dtype() != DType::kInt64 ||
      words.size() != nodes.size() * kWordsInPosition) {
    return DataLoss("the state of the random ops is damaged");
  }
  RandomStreams::Positions positions;
  const auto* word = words.data<uint64_t>();
  for (const std::string& node : nodes.values<std::string>()) {
    positions[node] = {word[0], word[1], word[2]};
    word += kWordsInPosition;
  }
  RandomStreams::Of(state)->Seek(positions);
  return OkStatus();
}

// Sends each rank but the first to a far part of every stream. That depends only on the step, so
// checkpoints need to hold no more than rank 0's positions.
void ScatterRandomStreams(RandomStreams& streams, int rank, int64_t step) {
  if (rank == 0) return;
  std::seed_seq seeds = {int64_t{rank}, step};
  const uint64_t start = std::mt19937_64(seeds)();
  RandomStreams::Positions positions = streams.Tell();
  for (auto& [node, position] : positions) position.blocks_taken = start;
  streams.Seek(positions);
}

// The inverse of SaveCheckpoint. It asks for no variable that had no value to save.
Status RestoreSavedVariables(Session& session, const Checkpoint& checkpoint) {
  SaverLayout saver = ReadSaverLayout(session.model(), session.registry());
  // Only the saver restores tables. It may round the weights that it packs, so all are read again.
  if (std::exchange(saver.does_more, false)) {
    THAW_RETURN_IF_ERROR(RestoreCheckpoint(session, checkpoint));
  }
  THAW_ASSIGN_OR_RETURN(std::vector<GraphVariable> variables, GraphVariables(session));
  THAW_ASSIGN_OR_RETURN(const Tensor unset, checkpoint.Read(TrainingKey(kUnsetKey)));
  if (unset.dtype() != DType::kString) return DataLoss("the list of unset variables is damaged");
  const auto names = unset.values<std::string>();
  std::erase_if(variables, [&](const GraphVariable& each) {
    return std::ranges::binary_search(names, each.node->name);
  });
  THAW_ASSIGN_OR_RETURN(const auto matches, MatchVariables(variables, saver, checkpoint));
  for (const RestoreMatch& match : matches) {
    THAW_ASSIGN_OR_RETURN(Tensor value, checkpoint.Read(match.key, match.spec));
    THAW_RETURN_IF_ERROR(match.variable->Assign(std::move(value)));
  }
  return OkStatus();
}

StatusOr<bool> HoldsFiniteFloats(const Variable& variable) {
  if (!variable.is_initialized() || !kFloats.contains(variable.dtype())) return false;
  THAW_ASSIGN_OR_RETURN(const Tensor value, variable.ReadToHost());
  return FindFlaws(value).empty();
}

// A loss that is no scalar counts as its sum, as that is what its gradient lowers.
StatusOr<double> SumOfLoss(const Tensor& loss) {
  THAW_REQUIRE(kFloats.contains(loss.dtype()), "the loss is ", loss, ", but must be a float");
  double sum = 0;
  for (int64_t i = 0; i < loss.size(); ++i) sum += RealAt(loss, i);
  return sum;
}

}  // namespace

StatusOr<Trainer> Trainer::Create(const Model& model, const TrainingOptions& options,
                                  const NamedTensors& sample, TrainingHost host) {
  std::vector<std::string> feeds;
  for (const auto& [key, array] : sample) feeds.push_back(TensorNamed(model, key));
  Trainer trainer;
  THAW_ASSIGN_OR_RETURN(trainer.graph_, BuildStepGraph(model, *host.registry, options, feeds));
  trainer.host_ = std::move(host);
  THAW_ASSIGN_OR_RETURN(
      trainer.session_,
      trainer.host_.open_session(trainer.graph_.model, trainer.OptionsForSession(model, sample)));
  trainer.step_request_ = trainer.RequestFor(sample, Purpose::kStep);
  THAW_RETURN_IF_ERROR(trainer.FindVariables());
  return trainer;
}

SessionOptions Trainer::OptionsForSession(const Model& model, const NamedTensors& sample) const {
  SessionOptions options = host_.session_options;
  if (host_.ranks == nullptr) return options;
  FeedKinds feeds = {.common = {graph_.step_feed}};
  for (const auto& [key, array] : sample) {
    if (array.rank() > 0) continue;
    (array.dtype() == DType::kBool ? feeds.common : feeds.scalars).insert(TensorNamed(model, key));
  }
  options.amend_graph = [feeds, step_feed = graph_.step_feed, own_writes = own_writes_](
                            Graph& graph, const Request& request) -> Status {
    if (std::ranges::count(request.feeds, step_feed) == 0) return OkStatus();
    THAW_ASSIGN_OR_RETURN(*own_writes, AddExchangeNodes(graph, request, feeds));
    return OkStatus();
  };
  return options;
}

std::unique_ptr<Session> Trainer::TakeSession() && {
  // A value on a GPU must not outlive the session, which owns that GPU's memory.
  for (Variables* group : {&variables_, &slots_, &finite_at_start_}) group->clear();
  return std::move(session_);
}

Status Trainer::FindVariables() {
  const std::shared_ptr<const Model> model = graph_.model->latest();
  std::vector<const NodeDef*> nodes;
  for (const NodeDef& node : model->graph.nodes) {
    if (IsVariableNode(node) && node.defect.ok()) nodes.push_back(&node);
  }
  THAW_ASSIGN_OR_RETURN(const auto found, VariablesOf(*session_, nodes));
  for (size_t i = 0; i < nodes.size(); ++i) {
    const std::string& name = nodes[i]->name;
    (name.starts_with(kTrainingScope) ? slots_ : variables_)[name] = found[i];
  }
  return OkStatus();
}

Status Trainer::Initialize() {
  // A checkpoint should have every variable, but one that no step needs must not stop the run.
  if (!RunInitializers(*session_).ok()) {
    THAW_RETURN_IF_ERROR(RunInitializers(*session_, step_request_));
  }
  for (const auto& [node, variable] : variables_) {
    THAW_ASSIGN_OR_RETURN(const bool is_finite, HoldsFiniteFloats(*variable));
    if (is_finite) finite_at_start_[node] = variable;
  }
  return OkStatus();
}

Status Trainer::Start(const Checkpoint* checkpoint) {
  for (const auto& [node, value] : graph_.unfrozen) {
    THAW_RETURN_IF_ERROR(variables_.at(node)->Assign(value));
  }
  if (checkpoint != nullptr) THAW_RETURN_IF_ERROR(RestoreCheckpoint(*session_, *checkpoint));
  THAW_RETURN_IF_ERROR(Initialize());
  for (const OptimizerSlot& slot : graph_.slots) {
    THAW_ASSIGN_OR_RETURN(const Tensor weight, variables_.at(slot.weight)->Read());
    THAW_RETURN_IF_ERROR(
        slots_.at(slot.node)->Assign(Tensor::Zeros(weight.dtype(), weight.shape())));
  }
  return OkStatus();
}

bool Trainer::CanResume(const Checkpoint& checkpoint) {
  return checkpoint.Find(TrainingKey(kStepsKey)) != nullptr;
}

Status Trainer::Resume(const Checkpoint& checkpoint) {
  THAW_RETURN_IF_ERROR(RestoreSavedVariables(*session_, checkpoint));
  THAW_RETURN_IF_ERROR(Initialize());
  for (const OptimizerSlot& slot : graph_.slots) {
    if (checkpoint.Find(slot.node) == nullptr) {
      return FailedPrecondition("that run did not train '", slot.weight, "' with this optimiser; ",
                                "take it as the starting checkpoint of a run in another folder");
    }
    THAW_ASSIGN_OR_RETURN(Tensor value, checkpoint.Read(slot.node));
    THAW_RETURN_IF_ERROR(slots_.at(slot.node)->Assign(std::move(value)));
  }
  THAW_ASSIGN_OR_RETURN(const Tensor steps, checkpoint.Read(TrainingKey(kStepsKey)));
  THAW_ASSIGN_OR_RETURN(steps_done_, IntScalar(steps, "the count of steps"));
  if (steps_done_ < 0) return DataLoss("the count of steps is ", steps_done_);
  return RestoreRandomStreams(session_->state(), checkpoint);
}

Status Trainer::ShareStart() {
  RankGroup* ranks = host_.ranks;
  if (ranks == nullptr) return OkStatus();
  const bool leads = ranks->place().rank == 0;
  for (const Variables* group : {&variables_, &slots_}) {
    for (const auto& [node, variable] : *group) {
      Tensor value;
      if (leads && variable->is_initialized()) {
        THAW_ASSIGN_OR_RETURN(value, variable->ReadToHost());
      }
      THAW_ASSIGN_OR_RETURN(value, ranks->Await(ranks->StartBroadcast(std::move(value))));
      if (!leads && value.has_value()) THAW_RETURN_IF_ERROR(variable->Assign(std::move(value)));
    }
  }
  THAW_ASSIGN_OR_RETURN(const Tensor steps,
                        ranks->Await(ranks->StartBroadcast(Tensor::Scalar(steps_done_))));
  steps_done_ = steps.scalar<int64_t>();
  return leads ? OkStatus() : Initialize();
}

Request Trainer::RequestFor(const NamedTensors& batch, Purpose purpose) {
  Request request;
  for (const auto& [key, array] : batch) {
    const auto [entry, is_new] = tensor_of_key_.try_emplace(key);
    if (is_new) entry->second = TensorNamed(session_->model(), key);
    request.feeds.push_back(entry->second);
  }
  if (!graph_.loss.empty()) request.fetches = {graph_.loss};
  if (purpose == Purpose::kStep) {
    request.feeds.push_back(graph_.step_feed);
    request.targets = {graph_.target};
  }
  return request;
}

StatusOr<Trainer::Feeds> Trainer::Bind(const NamedTensors& batch, Purpose purpose) {
  Feeds feeds;
  THAW_ASSIGN_OR_RETURN(feeds.callable, session_->Prepare(RequestFor(batch, purpose)));
  for (const auto& [key, array] : batch) {
    const DType dtype = Session::FeedTypes(*feeds.callable)[feeds.values.size()];
    THAW_ASSIGN_OR_RETURN(Tensor value, host_.convert_feed(array, dtype, key));
    feeds.values.push_back(std::move(value));
  }
  return feeds;
}

StatusOr<std::optional<double>> Trainer::Step(Feeds feeds, double share) {
  feeds.values.push_back(Tensor::Scalar(steps_done_ + 1));
  if (NumericsCheck* check = numerics()) check->SetTrainingStep(steps_done_ + 1);
  std::vector<Tensor> results;
  const auto streams = RandomStreams::Of(session_->state());
  if (host_.ranks != nullptr) {
    exchange().BeginStep(*host_.ranks, share, /*refuses_flaws=*/numerics() != nullptr);
    ScatterRandomStreams(*streams, host_.ranks->place().rank, steps_done_);
  }
  const RandomStreams::Positions before = streams->Tell();
  writes_before_step_ = CountWrites();
  const Status status = session_->Run(*feeds.callable, feeds.values, results);
  if (!status.ok() && StepHasWrittenNothing()) streams->Seek(before);
  THAW_RETURN_IF_ERROR(status);
  ++steps_done_;
  if (results.empty()) return std::nullopt;
  THAW_ASSIGN_OR_RETURN(const double loss, SumOfLoss(results[0]));
  return loss;
}

uint64_t Trainer::CountWrites() const {
  uint64_t writes = 0;
  for (const Variables* group : {&variables_, &slots_}) {
    for (const auto& [node, variable] : *group) writes += variable->version();
  }
  return writes;
}

NumericsCheck* Trainer::numerics() const { return NumericsCheck::Of(*session_); }

StatusOr<double> Trainer::Evaluate(const Feeds& feeds) {
  const auto streams = RandomStreams::Of(session_->state());
  const RandomStreams::Positions before = streams->Tell();
  std::vector<Tensor> results;
  const Status status = session_->Run(*feeds.callable, feeds.values, results);
  streams->Seek(before);
  THAW_RETURN_IF_ERROR(status);
  return SumOfLoss(results[0]);
}

Status Trainer::CheckFinite() const {
  for (const Variables* group : {&finite_at_start_, &slots_}) {
    for (const auto& [node, variable] : *group) {
      THAW_ASSIGN_OR_RETURN(const bool is_finite, HoldsFiniteFloats(*variable));
      THAW_REQUIRE(is_finite || !variable->is_initialized(), "by step ", steps_done_, ", '", node,
                   "' holds NaN or infinity; --check-numerics finds where that begins");
    }
  }
  return OkStatus();
}

Status Trainer::Save(std::string_view prefix) {
  std::map<std::string, Tensor> extra = {{TrainingKey(kStepsKey), Tensor::Scalar(steps_done_)}};
  for (const auto& [node, slot] : slots_) {
    THAW_ASSIGN_OR_RETURN(extra[node], slot->ReadToHost());
  }
  std::vector<std::string> unset;
  for (const auto& [node, variable] : variables_) {
    if (!variable->is_initialized()) unset.push_back(node);
  }
  extra[TrainingKey(kUnsetKey)] = Tensor::Vector(unset);
  RecordRandomStreams(session_->state(), extra);
  return SaveCheckpoint(*session_, prefix, extra);
}

}  // namespace thaw::impl
