// thaw run
#include <algorithm>
#include <map>

#include "api/internal/exchange.h"
#include "api/internal/signatures.h"
#include "core/io/npy.h"
#include "graph/shape_inference.h"
#include "runtime/restore.h"
#include "tools/conversion_flags.h"
#include "tools/feed_value.h"
#include "tools/model_flags.h"
#include "tools/print_placement.h"
#include "tools/print_tensor.h"
#include "tools/subcommand.h"
#include "tools/survey.h"
#include "tools/tensor_names.h"
#include "tools/terminal.h"

namespace thaw::impl {
namespace {

// Its value is a tensor from an .npz file, or else the text after the '='.
struct GivenFeed {
  std::string name;  // As typed.
  Tensor tensor;
  std::string text;
};

// What the flags ask for, in the graph's own names.
struct RunJob {
  Request request;
  std::vector<GivenFeed> feeds;          // For each feed of the request.
  std::vector<std::string> labels;       // For each fetch: its name as typed.
  const Signature* signature = nullptr;  // Where it is the signature that runs.
};

Status CheckFeedFlag(std::string_view flag) {
  const size_t equals = flag.find('=');
  THAW_REQUIRE(equals != 0 && equals != std::string_view::npos, "expected NAME=VALUE, not '", flag,
               "'");
  return OkStatus();
}

StatusOr<std::vector<Tensor>> ReadGivenFeeds(const RunJob& job, const Session& session,
                                             const std::vector<DType>& dtypes) {
  const std::vector<TensorType> types =
      InferTypes(session.model().graph, session.registry(), job.request.feeds);
  std::vector<Tensor> values;
  for (size_t i = 0; i < job.feeds.size(); ++i) {
    const GivenFeed& feed = job.feeds[i];
    StatusOr<Tensor> value = feed.tensor;
    if (!feed.tensor.has_value()) value = ReadFeedValue(feed.text, dtypes[i], types[i].shape);
    THAW_RETURN_IF_ERROR(WithContext(value.status(), Cat("cannot feed '", feed.name, "'")));
    THAW_ASSIGN_OR_RETURN(values.emplace_back(),
                          ConvertFeed(*std::move(value), dtypes[i], feed.name));
  }
  return values;
}

class RunCommand : public Subcommand {
 public:
  std::string name() const override { return "run"; }
  std::string help() const override { return "Run a model once, and print or save the results"; }

  std::vector<Flag> Flags() override {
    std::vector<Flag> flags = {
        {"--feed", &feeds_, "NAME=VALUE",
         "FILE.npy, a literal such as [[1,2]], text, or @FILE's bytes", false, CheckFeedFlag},
        {"--feeds", &archives_, "FILE.npz", "Feed each array to the tensor that its key names"},
        {"--fetch", &fetches_, "TENSOR", "Default: the signature's outputs, or the likely outputs"},
        {"--target", &targets_, "OP", "Run this node for its effects"},
        {"--signature", &signature_key_, "KEY", "Default: serving_default, or the only one"},
        {"--out", &out_, "FILE.npz", "Save the results; a single one may go to FILE.npy"},
        {"--placement", &shows_placement_, "", "Also print where the nodes ran, and why"},
    };
    model_.AddTo(flags);
    restore_.AddTo(flags);
    session_.AddTo(flags);
    return flags;
  }

  Status CheckFlags() const override { return restore_.Check(); }

  Status Run() override {
    THAW_ASSIGN_OR_RETURN(const auto model, model_.Load());
    THAW_ASSIGN_OR_RETURN(const auto session, session_.Open(model));
    THAW_ASSIGN_OR_RETURN(const RunJob job, ReadJob(*model, session->registry()));
    THAW_REQUIRE(!out_.ends_with(".npy") || job.labels.size() == 1, "an .npy file cannot hold ",
                 Count(job.labels.size(), "result"), "; use --out FILE.npz");
    const auto callable = session->Prepare(job.request);
    if (job.signature != nullptr) {
      THAW_RETURN_IF_ERROR(NoteMissingInputs(callable.status(), *job.signature, job.request));
    }
    THAW_RETURN_IF_ERROR(callable.status());
    THAW_ASSIGN_OR_RETURN(const auto feeds,
                          ReadGivenFeeds(job, *session, Session::FeedTypes(**callable)));

    THAW_RETURN_IF_ERROR(restore_.Restore(*session));
    // An initialiser that fails matters only if this run needs what it was to set.
    const Status initialized = Initialize(*session, job.request);
    std::vector<Tensor> results;
    const Status ran = session->Run(**callable, feeds, results);
    if (absl::IsFailedPrecondition(ran) && !initialized.ok()) {
      return FailedPrecondition(MessageOf(ran),
                                "\nThe graph's initialisers failed: ", MessageOf(initialized));
    }
    THAW_RETURN_IF_ERROR(ran);
    THAW_RETURN_IF_ERROR(Report(job.labels, results));
    if (shows_placement_) PrintPlacement(session->Placement());
    return OkStatus();
  }

 private:
  StatusOr<RunJob> ReadJob(const Model& model, const Registry& registry) const {
    const bool chooses_nodes = !fetches_.empty() || !targets_.empty();
    const std::string key = signature_key_.empty() ? DefaultSignatureKey(model) : signature_key_;
    const Signature* signature = nullptr;
    if (!key.empty()) {
      THAW_ASSIGN_OR_RETURN(signature, FindSignature(model, key));
    }
    RunJob job{.request = {.targets = targets_}, .labels = fetches_};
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
    return job;
  }

  static StatusOr<std::vector<std::string>> GuessFetches(const Model& model,
                                                         const Registry& registry) {
    std::vector<std::string> keys;
    keys.reserve(model.signatures.size());
    for (const auto& [key, signature] : model.signatures) keys.push_back(key);
    THAW_REQUIRE(keys.empty(), "choose a --signature: ", Join(keys, ", "));
    std::vector<std::string> outputs = LikelyOutputs(model, registry);
    THAW_REQUIRE(!outputs.empty(), "the graph has no likely output; give --fetch or --target");
    PrintNote(Cat("no --fetch, so fetching ", Count(outputs.size(), "likely output")));
    return outputs;
  }

  // Of two values for one tensor the later wins, and --feed comes after --feeds.
  Status AddFeeds(const TensorNames& names, RunJob& job) const {
    std::vector<GivenFeed> given;
    for (const std::string& path : archives_) {
      THAW_ASSIGN_OR_RETURN(NamedTensors arrays, ReadNpz(path));
      for (auto& [name, tensor] : arrays) given.push_back({name, std::move(tensor)});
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

  Status Initialize(Session& session, const Request& request) const {
    if (!session.model().checkpoint.empty()) return OkStatus();  // A SavedModel has done so.
    THAW_RETURN_IF_ERROR(RunInitializers(session, request));
    THAW_ASSIGN_OR_RETURN(const WeightSize variables, SizeOfVariables(session.model()));
    if (!restore_.has_checkpoint() && variables.tensors > 0) {
      PrintNote("no --checkpoint, so the variables have their initial values");
    }
    return OkStatus();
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
    for (const auto& [name, tensor] : named) PrintTensor(name, tensor);
    return OkStatus();
  }

  ModelFlags model_;
  SessionFlags session_;
  std::vector<std::string> feeds_;
  std::vector<std::string> archives_;
  std::vector<std::string> fetches_;
  std::vector<std::string> targets_;
  std::string signature_key_;
  RestoreFlags restore_;
  std::string out_;
  bool shows_placement_ = false;
};

}  // namespace

std::unique_ptr<Subcommand> MakeRunCommand() { return std::make_unique<RunCommand>(); }

}  // namespace thaw::impl
