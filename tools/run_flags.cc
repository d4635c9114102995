#include "tools/run_flags.h"

#include <map>
#include <optional>

#include "api/internal/exchange.h"
#include "api/internal/open.h"
#include "api/internal/signatures.h"
#include "core/io/npy.h"
#include "graph/shape_inference.h"
#include "runtime/restore.h"
#include "tools/feed_value.h"
#include "tools/random_feeds.h"
#include "tools/survey.h"
#include "tools/terminal.h"

namespace thaw::impl {
namespace {

// Its value is a tensor from an .npz file, or is made up, or else is the text after the '='.
struct GivenFeed {
  std::string name;  // As typed.
  Tensor tensor;
  std::optional<Shape> random_shape;
  std::string text;
};

StatusOr<std::vector<Tensor>> ReadGivenFeeds(const Request& request,
                                             const std::vector<GivenFeed>& feeds,
                                             const Session& session,
                                             const std::vector<DType>& dtypes) {
  const std::vector<TensorType> types =
      InferTypes(session.model().graph, session.registry(), request.feeds);
  std::vector<Tensor> values;
  for (size_t i = 0; i < feeds.size(); ++i) {
    const GivenFeed& feed = feeds[i];
    StatusOr<Tensor> value = feed.tensor;
    if (feed.random_shape) {
      value = RandomFeed(dtypes[i], *feed.random_shape);
      if (value.ok())
        PrintNote(Cat("feeding '", feed.name, "' a random ", *value,
                      kFloats.contains(dtypes[i]) ? "" : " of 0s and 1s"));
    } else if (!feed.tensor.has_value()) {
      value = ReadFeedValue(feed.text, dtypes[i], types[i].shape);
    }
    THAW_RETURN_IF_ERROR(WithContext(value.status(), Cat("cannot feed '", feed.name, "'")));
    THAW_ASSIGN_OR_RETURN(values.emplace_back(),
                          ConvertFeed(*std::move(value), dtypes[i], feed.name));
  }
  return values;
}

StatusOr<std::vector<std::string>> GuessFetches(const Model& model, const Registry& registry) {
  std::vector<std::string> keys;
  keys.reserve(model.signatures.size());
  for (const auto& [key, signature] : model.signatures) keys.push_back(key);
  THAW_REQUIRE(keys.empty(), "choose a --signature: ", Join(keys, ", "));
  std::vector<std::string> outputs = LikelyOutputs(model, registry);
  THAW_REQUIRE(!outputs.empty(), "the graph has no likely output; give --fetch or --target");
  PrintNote(Cat("no --fetch, so fetching ", Count(outputs.size(), "likely output")));
  return outputs;
}

}  // namespace

// What the flags ask for, in the graph's own names.
struct RunFlags::Job {
  Request request;
  std::vector<GivenFeed> feeds;          // For each feed of the request.
  std::vector<std::string> labels;       // For each fetch: its name as typed.
  const Signature* signature = nullptr;  // Where it is the signature that runs.
};

Status ReadyRun::Explain(const Status& ran) const {
  if (!absl::IsFailedPrecondition(ran) || initialized.ok()) return ran;
  return FailedPrecondition(MessageOf(ran),
                            "\nThe graph's initialisers failed: ", MessageOf(initialized));
}

void RunFlags::AddTo(std::vector<Flag>& flags) {
  flags.insert(
      flags.begin(),
      {
          {"--feed", &feeds_, "NAME=VALUE",
           "FILE.npy, a literal such as [[1,2]], text, or @FILE's bytes", false, CheckFeedFlag},
          {"--feeds", &archives_, "FILE.npz", "Feed each array to the tensor that its key names"},
          {"--fetch", &fetches_, "TENSOR",
           "Default: the signature's outputs, or the likely outputs"},
          {"--target", &targets_, "OP", "Run this node for its effects"},
          {"--signature", &signature_key_, "KEY", "Default: serving_default, or the only one"},
      });
  model_.AddTo(flags);
  restore_.AddTo(flags);
  session_.AddTo(flags);
}

void RunFlags::AllowRandomFeeds(std::vector<Flag>& flags) {
  makes_up_feeds_ = true;
  flags.push_back({"--shape", &shapes_, "NAME=D0,D1", "Feed random values of this shape", false,
                   [](std::string_view flag) { return ParseNamedShape(flag).status(); }});
}

StatusOr<ReadyRun> RunFlags::Prepare(const WatchFlags& watch) const {
  THAW_ASSIGN_OR_RETURN(const auto model, model_.Load());
  ReadyRun run;
  THAW_ASSIGN_OR_RETURN(run.session, OpenSession(model, watch.Apply(session_.Options())));
  Session& session = *run.session;
  THAW_ASSIGN_OR_RETURN(const Job job, ReadJob(*model, session.registry()));
  const auto callable = session.Prepare(job.request);
  if (job.signature != nullptr) {
    THAW_RETURN_IF_ERROR(NoteMissingInputs(callable.status(), *job.signature, job.request));
  }
  THAW_ASSIGN_OR_RETURN(run.callable, callable);
  THAW_ASSIGN_OR_RETURN(run.feeds, ReadGivenFeeds(job.request, job.feeds, session,
                                                  Session::FeedTypes(*run.callable)));
  THAW_RETURN_IF_ERROR(restore_.Restore(session));
  // An initialiser that fails matters only if this run needs what it was to set.
  run.initialized = Initialize(session, job.request);
  run.request = job.request;
  run.labels = job.labels;
  return run;
}

StatusOr<RunFlags::Job> RunFlags::ReadJob(const Model& model, const Registry& registry) const {
  const bool chooses_nodes = !fetches_.empty() || !targets_.empty();
  const std::string key = signature_key_.empty() ? DefaultSignatureKey(model) : signature_key_;
  const Signature* signature = nullptr;
  if (!key.empty()) {
    THAW_ASSIGN_OR_RETURN(signature, FindSignature(model, key));
  }
  Job job{.request = {.targets = targets_}, .labels = fetches_};
  if (!chooses_nodes || !signature_key_.empty()) job.signature = signature;
  if (job.labels.empty() && job.signature != nullptr) {
    for (const auto& [name, output] : signature->outputs) job.labels.push_back(name);
  } else if (!chooses_nodes) {
    THAW_ASSIGN_OR_RETURN(job.labels, GuessFetches(model, registry));
  }
  const TensorNames names(model, signature, /*keys_first=*/job.signature != nullptr);
  for (const std::string& label : job.labels) {
    THAW_ASSIGN_OR_RETURN(job.request.fetches.emplace_back(), names.Output(label));
  }
  THAW_RETURN_IF_ERROR(AddFeeds(names, job));
  if (makes_up_feeds_) {
    for (auto& [tensor, shape] : UnfedInputsOfKnownShape(model, registry, job.request)) {
      job.request.feeds.push_back(tensor);
      job.feeds.push_back({.name = tensor, .random_shape = std::move(shape)});
    }
  }
  return job;
}

// Of two values for one tensor the later wins, and --feed comes after --feeds.
Status RunFlags::AddFeeds(const TensorNames& names, Job& job) const {
  std::vector<GivenFeed> given;
  for (const std::string& path : archives_) {
    THAW_ASSIGN_OR_RETURN(NamedTensors arrays, ReadNpz(path));
    for (auto& [name, tensor] : arrays) given.push_back({name, std::move(tensor)});
  }
  for (const std::string& flag : shapes_) {
    THAW_ASSIGN_OR_RETURN(NamedShape named, ParseNamedShape(flag));
    given.push_back({.name = named.first, .random_shape = std::move(named.second)});
  }
  for (const std::string& flag : feeds_) {
    const size_t equals = flag.find('=');
    given.push_back({.name = flag.substr(0, equals), .text = flag.substr(equals + 1)});
  }
  std::map<std::string, GivenFeed> by_tensor;
  for (GivenFeed& feed : given) {
    THAW_ASSIGN_OR_RETURN(const std::string tensor, names.Input(feed.name));
    by_tensor[tensor] = std::move(feed);
  }
  for (auto& [tensor, feed] : by_tensor) {
    job.request.feeds.push_back(tensor);
    job.feeds.push_back(std::move(feed));
  }
  return OkStatus();
}

Status RunFlags::Initialize(Session& session, const Request& request) const {
  if (!session.model().checkpoint.empty()) return OkStatus();  // A SavedModel has done so.
  THAW_RETURN_IF_ERROR(RunInitializers(session, request));
  THAW_ASSIGN_OR_RETURN(const WeightSize variables, SizeOfVariables(session.model()));
  if (!restore_.has_checkpoint() && variables.tensors > 0) {
    PrintNote("no --checkpoint, so the variables have their initial values");
  }
  return OkStatus();
}

}  // namespace thaw::impl
