#include "api/tensorflow/eager.h"

#include <shared_mutex>

#include "api/internal/open.h"
#include "api/tensorflow/config.h"
#include "core/io/writable_paths.h"

namespace thaw::impl::tf {
namespace {

// A plugin that is loaded later brings a new registry, and so another address.
std::string CacheKey(const OpCall& call, const Registry& registry) {
  std::string key = Cat(reinterpret_cast<uintptr_t>(&registry), call.op->name);
  for (const AttrSchema& attr : call.op->attrs) {
    const std::string value = EncodeAttr(call.attrs.Get(attr.name));
    key += Cat(",", value.size(), ":", value);
  }
  return key;
}

bool MakesAnonymousVariable(const OpCall& call) {
  constexpr std::string_view kAnonymousName = "cd2c89b7-88b7-44c8-ad83-06c2a9158347";
  return call.op->name == "VarHandleOp" && call.attrs.String("shared_name") == kAnonymousName;
}

}  // namespace

EagerRuntime::EagerRuntime(const Config& config)
    : options_(ToSessionOptions(
          {.threads = config.threads, .allows_soft_placement = true, .most_gpus = 0})),
      host_(MakeCpuDevice(config.threads)) {
  state_.files().Allow("/");  // The program itself names each file.
  WritablePaths(state_).Allow("/");
}

std::shared_ptr<const EagerRuntime::CachedKernel> EagerRuntime::MakeKernel(OpCall call,
                                                                           SessionState& state) {
  const Registry& registry = *Locked(&graph, [](GraphState& ops) { return &ops.registry(); });
  const KernelLookup lookup = registry.FindKernel(call.op->name, kCpu, call.attrs);
  if (lookup.kernel == nullptr) Throw(ExplainMiss(lookup, call.op->name, kCpu));
  auto made = std::make_shared<CachedKernel>(CachedKernel{std::move(call)});
  made->kernel = lookup.kernel->Create(made->call);
  PrepareContext context(made->call, *host_, state,
                         std::vector<const Tensor*>(made->call.input_types.size()));
  ThrowIfFailed(made->kernel->Prepare(context));
  return made;
}

std::shared_ptr<const EagerRuntime::CachedKernel> EagerRuntime::KernelFor(const OpCall& call) {
  constexpr size_t kMostKernels = 4096;
  if (MakesAnonymousVariable(call)) {
    SessionState unshared;  // So that the variable is a new one, and goes with its last handle.
    return MakeKernel(call, unshared);
  }
  std::string key =
      CacheKey(call, *Locked(&graph, [](GraphState& ops) { return &ops.registry(); }));
  const std::lock_guard lock(mutex_);
  if (const auto found = kernels_.find(key); found != kernels_.end()) return found->second;
  if (kernels_.size() >= kMostKernels) {
    std::erase_if(kernels_,
                  [](const auto& entry) { return !entry.second->call.op->Is(kStateful); });
  }
  OpCall named = call;
  if (call.op->Is(kStateful)) named.name += Cat("_", kernels_made_++);  // State goes by this name.
  return kernels_.emplace(std::move(key), MakeKernel(std::move(named), state_)).first->second;
}

EagerRuntime::PlannedCall EagerRuntime::PlanFor(const OpCall& call) {
  const std::lock_guard lock(mutex_);
  if (session_ == nullptr) {
    model_ = std::make_shared<SharedModel>(std::make_shared<const Model>());
    session_ = ValueOf(OpenSession(model_, options_));
  }
  return Locked(&graph, [&](GraphState& state) -> PlannedCall {
    std::string key = CacheKey(call, state.registry());
    if (const auto found = requests_.find(key); found != requests_.end())
      return {session_, found->second};
    const std::string name = Cat("call_", state.operations().size());
    TF_Operation node{.def = {.name = name, .op = call.op->name, .attrs = call.attrs}};
    Request request{.targets = {name}};
    for (const DType dtype : call.input_types) {
      request.feeds.push_back(Cat(name, "/input_", node.inputs.size()));
      node.inputs.push_back({state.Add({.def = {.name = request.feeds.back(),
                                                .op = "Placeholder",
                                                .attrs = {{"dtype", Attr::Of(dtype)}}}}),
                             0});
    }
    state.Add(std::move(node));
    for (size_t i = 0; i < call.output_types.size(); ++i)
      request.fetches.push_back(Cat(name, ":", i));
    ThrowIfFailed(model_->Grow([&](GraphDef& grown) {
      state.CopyTo(grown);
      return OkStatus();
    }));
    return {session_, requests_[std::move(key)] = std::move(request)};
  });
}

std::vector<Tensor> EagerRuntime::Execute(const OpCall& call, std::vector<Tensor> inputs) {
  const OpSchema& op = *call.op;
  if (std::ranges::count(op.inputs, true, &ArgSchema::is_ref) +
          std::ranges::count(op.outputs, true, &ArgSchema::is_ref) >
      0) {
    Throw(Unimplemented("an op with a reference argument runs only in a graph"));
  }
  if (op.name == "Const") {
    const Tensor& value = call.attrs.GetTensor("value");
    Require(value.dtype() == call.output_types[0], "its value is ", value, ", but its dtype ",
            call.output_types[0]);
    return {value.Clone()};
  }
  const bool is_function =
      Locked(&graph, [&](GraphState& state) { return state.library.functions.contains(op.name); });
  const bool needs_plan = is_function || op.Is(kHandledByExecutor);
  std::unique_lock writing(state_.state_mutex(), std::defer_lock);
  std::shared_lock reading(state_.state_mutex(), std::defer_lock);
  if (needs_plan) {
    const PlannedCall planned = PlanFor(call);
    if (std::ranges::count(call.input_types, DType::kResource) > 0) writing.lock();
    StatusOr<std::vector<Tensor>> results = planned.session->Run(planned.request, inputs);
    ThrowIfFailed(WithPathHint(results.status()));
    return *std::move(results);
  }
  const std::shared_ptr<const CachedKernel> cached = KernelFor(call);
  if (op.Is(kWritesState)) {
    writing.lock();
  } else if (op.Is(kReadsState)) {
    reading.lock();
  }
  return ValueOf(RunKernel(*cached->kernel, cached->call, *host_, state_, std::move(inputs)));
}

void EagerRuntime::ClearCache() {
  const std::lock_guard lock(mutex_);
  kernels_.clear();
}

}  // namespace thaw::impl::tf
