#include "tools/plugin_spy.h"

#include <algorithm>
#include <limits>

#include "api/internal/exchange.h"
#include "api/internal/signatures.h"
#include "core/io/npy.h"
#include "graph/formats/load.h"
#include "graph/shape_inference.h"
#include "runtime/restore.h"
#include "tools/survey.h"
#include "tools/tensor_names.h"

namespace thaw::impl {
namespace {

// Notes its first inputs, and lets the real kernel run.
class SpyKernel final : public Kernel {
 public:
  SpyKernel(const KernelDef& real, std::vector<OpTrial>& trials) : real_(real), trials_(trials) {}

  Status Prepare(PrepareContext& context) override {
    kernel_ = real_.Create(context.call());
    return kernel_->Prepare(context);
  }

  Status Run(KernelContext& context) const override {
    constexpr int kMostNodes = 3;
    const auto is_alike = [&](const OpTrial& trial) { return trial.call.op == context.call().op; };
    if (!std::exchange(has_run_, true) && std::ranges::count_if(trials_, is_alike) < kMostNodes) {
      OpTrial& trial = trials_.emplace_back(OpTrial{context.call()});
      for (int i = 0; i < context.num_inputs(); ++i)
        trial.inputs.push_back(context.input(i).Clone());
    }
    return kernel_->Run(context);
  }

 private:
  const KernelDef& real_;
  std::vector<OpTrial>& trials_;
  std::unique_ptr<Kernel> kernel_;
  mutable bool has_run_ = false;
};

std::shared_ptr<const Registry> WithSpies(const Registry& registry,
                                          const std::set<std::string>& ops,
                                          std::vector<OpTrial>& trials) {
  auto spying = std::make_shared<Registry>(registry);
  for (const std::string& op : ops) {
    for (const KernelDef* real : registry.KernelsOf(op)) {
      if (real->device != kCpu) continue;
      KernelDef spy = *real;
      spy.widenings.clear();
      spy.priority = std::numeric_limits<int>::max();
      spy.factory = [real, &trials] { return std::make_unique<SpyKernel>(*real, trials); };
      spying->AddKernel(std::move(spy));
    }
  }
  return spying;
}

// By tensor. A placeholder of known rank that nothing feeds gets random values.
StatusOr<std::map<std::string, Tensor>> ReadModelFeeds(const Model& model, const Registry& registry,
                                                       const TensorNames& names,
                                                       const std::vector<std::string>& archives,
                                                       const std::vector<std::string>& flags) {
  std::minstd_rand random;
  std::map<std::string, Tensor> feeds;
  const auto type_of = [&](const std::string& tensor) {
    return InferTypes(model.graph, registry, std::span(&tensor, 1))[0];
  };
  for (const NodeDef* input : LikelyInputs(model)) {
    const auto [dtype, shape] = type_of(input->name);
    if (input->op != "Placeholder" || !shape.has_rank() || !kPlain.contains(dtype)) continue;
    Shape sizes = shape.dims();
    std::ranges::replace(sizes, kUnknown, 2);
    feeds[input->name + ":0"] = RandomTensor(dtype, sizes, random);
  }
  for (const std::string& path : archives) {
    THAW_ASSIGN_OR_RETURN(const NamedTensors arrays, ReadNpz(path));
    for (const auto& [name, value] : arrays) {
      THAW_ASSIGN_OR_RETURN(const std::string tensor, names.Input(name));
      THAW_ASSIGN_OR_RETURN(feeds[tensor], ConvertFeed(value, type_of(tensor).dtype, name));
    }
  }
  for (const std::string& flag : flags) {
    const size_t equals = flag.find('=');
    THAW_REQUIRE(equals != std::string::npos, "expected NAME=VALUE, not '", flag, "'");
    THAW_ASSIGN_OR_RETURN(const std::string tensor, names.Input(flag.substr(0, equals)));
    THAW_ASSIGN_OR_RETURN(feeds[tensor],
                          ReadTrialValue(flag.substr(equals + 1), type_of(tensor).dtype, random));
  }
  return feeds;
}

}  // namespace

void SpyFlags::AddTo(std::vector<Flag>& flags) {
  flags.push_back({"--model", &model_, "MODEL", "Take the inputs from a run of this model"});
  flags.push_back({"--feed", &feeds_, "NAME=VALUE", "For the model; the default is random"});
  flags.push_back({"--feeds", &archives_, "FILE.npz", "For the model"});
  flags.push_back({"--fetch", &fetches_, "TENSOR", "Default: the model's outputs"});
  restore_.AddTo(flags);
}

Status SpyFlags::Check() const {
  THAW_REQUIRE(
      has_model() ||
          (feeds_.empty() && archives_.empty() && fetches_.empty() && !restore_.has_checkpoint()),
      "--feed, --feeds, --fetch and --checkpoint need --model; --set gives an op's inputs");
  return restore_.Check();
}

StatusOr<std::vector<OpTrial>> SpyFlags::Watch(const Registry& registry,
                                               const std::set<std::string>& ops) const {
  THAW_ASSIGN_OR_RETURN(Model loaded, LoadModel(model_, std::nullopt));
  const auto model = std::make_shared<const Model>(std::move(loaded));
  const auto found = model->signatures.find(DefaultSignatureKey(*model));
  const Signature* signature = found != model->signatures.end() ? &found->second : nullptr;
  const TensorNames names(*model, signature, /*keys_first=*/false);

  Request request;
  for (const std::string& fetch : fetches_) {
    THAW_ASSIGN_OR_RETURN(request.fetches.emplace_back(), names.Output(fetch));
  }
  if (fetches_.empty() && signature != nullptr) {
    for (const auto& [key, output] : signature->outputs) request.fetches.push_back(output.tensor);
  } else if (fetches_.empty()) {
    request.fetches = LikelyOutputs(*model, registry);
  }
  THAW_ASSIGN_OR_RETURN(const auto feeds,
                        ReadModelFeeds(*model, registry, names, archives_, feeds_));
  std::vector<Tensor> values;
  for (const auto& [tensor, value] : feeds) {
    request.feeds.push_back(tensor);
    values.push_back(value);
  }

  std::vector<OpTrial> trials;
  Session session(std::make_shared<const SharedModel>(model), WithSpies(registry, ops, trials),
                  {.optimize = false});
  THAW_RETURN_IF_ERROR(StartSession(session));
  THAW_RETURN_IF_ERROR(restore_.Restore(session));
  if (model->checkpoint.empty()) THAW_RETURN_IF_ERROR(RunInitializers(session, request));
  // Once a kernel has had its inputs, the check has more to say of its failure.
  const Status ran = session.Run(request, values).status();
  if (trials.empty()) THAW_RETURN_IF_ERROR(ran);
  THAW_REQUIRE(!trials.empty(), "the run of ", model_, " used none of ", Join(ops, ", "),
               "; name another tensor with --fetch");
  return trials;
}

}  // namespace thaw::impl
