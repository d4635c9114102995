#include "api/access.h"
#include "api/internal/exchange.h"
#include "api/internal/open.h"
#include "api/internal/restore_by_rules.h"
#include "api/internal/signatures.h"
#include "runtime/restore.h"
#include "runtime/save.h"
#include "runtime/stop_check.h"

namespace thaw {

using impl::ApiAccess;
using impl::ThrowIfError;
using impl::ValueOrThrow;

namespace {

std::vector<std::string> NamesOf(const Feeds& feeds) {
  std::vector<std::string> names;
  names.reserve(feeds.size());
  for (const auto& [name, tensor] : feeds) names.push_back(name);
  return names;
}

}  // namespace

SessionOptions::SessionOptions() : impl_(std::make_shared<Impl>()) {}

// Copies of the options share their state until one is changed.
SessionOptions::Impl& SessionOptions::Edit() {
  const auto copy = std::make_shared<Impl>(*impl_);
  impl_ = copy;
  return *copy;
}

SessionOptions& SessionOptions::set_threads(int threads) {
  Edit().options.threads = threads;
  return *this;
}

SessionOptions& SessionOptions::set_gpus(const std::string& gpus) {
  ThrowIfError(impl::CheckGpuChoice(gpus));
  Edit().options.gpus = gpus;
  return *this;
}

SessionOptions& SessionOptions::set_strict_placement(bool strict) {
  Edit().options.strict_placement = strict;
  return *this;
}

SessionOptions& SessionOptions::set_optimize(bool optimize) {
  Edit().options.optimize = optimize;
  return *this;
}

SessionOptions& SessionOptions::set_timeout(std::chrono::duration<double> timeout) {
  ThrowIfError(impl::CheckTimeout(timeout.count()));
  Edit().options.timeout = timeout.count();
  return *this;
}

SessionOptions& SessionOptions::set_check_numerics(bool check) {
  Edit().options.check_numerics = check;
  return *this;
}

SessionOptions& SessionOptions::AllowPath(const std::string& path) {
  Edit().options.allowed_paths.push_back(path);
  return *this;
}

struct THAW_HIDDEN Session::Impl {
  // `feeds` are in the order of the request that `callable` was made for.
  std::vector<Tensor> Run(impl::Callable& callable, const Feeds& feeds,
                          const std::vector<std::string>& fetches) const {
    std::vector<impl::Tensor> inputs;
    inputs.reserve(feeds.size());
    auto dtype = impl::Session::FeedTypes(callable).begin();
    for (const auto& [name, tensor] : feeds) {
      inputs.push_back(ValueOrThrow(impl::ConvertFeed(ApiAccess::Open(tensor), *dtype++, name)));
    }
    std::vector<impl::Tensor> outputs;
    ThrowIfError(session->Run(callable, inputs, outputs));
    std::vector<Tensor> results;
    results.reserve(outputs.size());
    for (size_t i = 0; i < outputs.size(); ++i) {
      results.push_back(
          ApiAccess::Wrap(ValueOrThrow(impl::ConvertResult(std::move(outputs[i]), fetches[i]))));
    }
    return results;
  }

  std::unique_ptr<impl::Session> session;
};

Session::Session(const Graph& graph, const SessionOptions& options)
    : impl_(std::make_unique<Impl>()) {
  impl_->session =
      ValueOrThrow(impl::OpenSession(ApiAccess::Open(graph), ApiAccess::Open(options)));
}

Session::Session(Session&& other) noexcept = default;
Session& Session::operator=(Session&& other) noexcept = default;
Session::~Session() = default;

std::vector<Tensor> Session::Run(const std::vector<std::string>& fetches, const Feeds& feeds,
                                 const std::vector<std::string>& targets) {
  const auto callable = ValueOrThrow(impl_->session->Prepare({NamesOf(feeds), fetches, targets}));
  return impl_->Run(*callable, feeds, fetches);
}

std::map<std::string, Tensor> Session::RunSignature(const std::string& key, const Feeds& inputs) {
  const impl::Signature& signature = *ValueOrThrow(FindSignature(impl_->session->model(), key));
  const impl::Request request = ValueOrThrow(SignatureRequest(signature, NamesOf(inputs)));
  const auto callable = impl_->session->Prepare(request);
  ThrowIfError(NoteMissingInputs(callable.status(), signature, request));

  std::vector<Tensor> results = impl_->Run(**callable, inputs, request.fetches);
  std::map<std::string, Tensor> outputs;
  auto result = results.begin();
  for (const auto& [name, output] : signature.outputs) outputs.emplace(name, std::move(*result++));
  return outputs;
}

void Session::Cancel() noexcept { impl_->session->Cancel(); }

void Session::Restore(const std::string& checkpoint) {
  ThrowIfError(impl::RestoreCheckpoint(*impl_->session, checkpoint));
}

void Session::RestoreFromBytes(std::vector<std::string> files) {
  ThrowIfError(impl::RestoreFromMemory(*impl_->session, std::move(files)));
}

void Session::Save(const std::string& prefix) {
  ThrowIfError(impl::SaveCheckpoint(*impl_->session, prefix));
}

std::vector<std::string> Session::Restore(const std::string& checkpoint,
                                          const std::vector<std::string>& rules) {
  return ValueOrThrow(impl::RestoreByRules(*impl_->session, checkpoint, rules));
}

void Session::Initialize() { ThrowIfError(impl::RunInitializers(*impl_->session)); }

std::map<std::string, std::string> Session::Placement() const {
  std::map<std::string, std::string> devices;
  for (const auto& [node, placed] : impl_->session->Placement()) devices[node] = placed.device;
  return devices;
}

}  // namespace thaw
