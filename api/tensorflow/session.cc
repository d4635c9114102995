// Sessions over a graph that may still grow.
#include <filesystem>

#include "api/internal/open.h"
#include "api/tensorflow/config.h"
#include "api/tensorflow/entry_points.h"
#include "api/tensorflow/import.h"
#include "core/io/writable_paths.h"
#include "graph/formats/load.h"

// The graph's mutex guards all of it.
struct TF_Session {
  std::shared_ptr<GraphState> graph;
  std::shared_ptr<SharedModel> model;
  std::shared_ptr<Session> session;  // Null once it is closed; a run under way keeps its own.
  std::string gpus;
  bool opens_any_file = false;
};

namespace {

// An op that this misses is merely held to the allowed paths.
bool OpensFiles(const NodeDef& node) {
  return node.op.find("File") != std::string::npos || node.op.starts_with("Save") ||
         node.op.starts_with("Restore") || node.op.ends_with("Checkpoints");
}

// A graph that the program wrote itself may open what the program may. One with imports may not.
void SettleFileAccess(TF_Session& self, std::span<const NodeDef> new_nodes) {
  if (self.graph->has_imports && self.opens_any_file) {
    Throw(
        FailedPrecondition("this session may open any file, as the program built its graph, but "
                           "the graph now has imported parts; run those in a new session"));
  }
  if (self.graph->has_imports || std::ranges::none_of(new_nodes, OpensFiles)) return;
  self.opens_any_file = true;
  self.session->state().files().Allow("/");
  WritablePaths(self.session->state()).Allow("/");
}

std::shared_ptr<Session> CatchUp(TF_Session& self) {
  if (self.session == nullptr) Throw({StatusCode::kCancelled, "the session is closed"});
  const std::shared_ptr<const Model> before = self.model->latest();
  const GraphState& graph = *self.graph;
  if (before->graph.nodes.size() < graph.operations().size() ||
      before->graph.functions.size() < graph.library.functions.size()) {
    ThrowIfFailed(self.model->Grow([&](GraphDef& grown) {
      graph.CopyTo(grown);
      SettleFileAccess(self, std::span(grown.nodes).subspan(before->graph.nodes.size()));
      return OkStatus();
    }));
  }
  return self.session;
}

// `model` has the nodes that the session starts with. The graph must be locked.
TF_Session* OpenOver(const TF_Graph& graph, Model model, const TF_SessionOptions* options) {
  const TF_SessionOptions given = options ? *options : TF_SessionOptions();
  if (!given.target.empty())
    Throw(
        Unimplemented("thaw runs in this process, and cannot use the target '", given.target, "'"));
  const SessionOptions settled = ToSessionOptions(given.config);
  auto shared = std::make_shared<SharedModel>(std::make_shared<const Model>(std::move(model)));
  StatusOr<std::unique_ptr<Session>> session = OpenSession(shared, settled);
  ThrowIfFailed(WithPathHint(session.status()));
  return new TF_Session{graph.state, std::move(shared), *std::move(session), settled.gpus};
}

Request MakeRequest(const GraphState& graph, std::span<const TF_Output> feeds,
                    std::span<const TF_Output> fetches,
                    std::span<const TF_Operation* const> targets) {
  Request request;
  for (const TF_Output feed : feeds)
    request.feeds.push_back(Cat(graph.Own(feed.oper).def.name, ":", feed.index));
  for (const TF_Output fetch : fetches)
    request.fetches.push_back(Cat(graph.Own(fetch.oper).def.name, ":", fetch.index));
  for (const TF_Operation* target : targets) request.targets.push_back(graph.Own(target).def.name);
  Require(!fetches.empty() || !targets.empty(), "a run needs at least one output or target");
  return request;
}

}  // namespace

TF_Session* TF_NewSession(TF_Graph* graph, const TF_SessionOptions* options, TF_Status* status) {
  return Checked(status, [&] { return OpenOver(Deref(graph, "the graph"), {}, options); });
}

TF_Session* TF_LoadSessionFromSavedModel(const TF_SessionOptions* options,
                                         const TF_Buffer* /*run_options*/, const char* folder,
                                         const char* const* tags, int num_tags, TF_Graph* graph,
                                         TF_Buffer* meta_graph_def, TF_Status* status) {
  return Checked(status, [&] {
    std::vector<std::string> wanted;
    for (const char* tag : Items(tags, num_tags, "tags")) wanted.emplace_back(Text(tag, "a tag"));
    std::error_code error;
    if (!std::filesystem::is_directory(Text(folder, "the folder"), error))
      Throw(NotFound("there is no SavedModel folder '", folder, "'"));
    Model model = ValueOf(LoadModel(folder, wanted));
    if (meta_graph_def != nullptr) Fill(meta_graph_def, ReadMetaGraph(model));
    return Locked(graph, [&](GraphState& state) {
      Require(state.operations().empty(), "the graph to load a SavedModel into must be empty");
      Import(state, model.graph, {});
      model.graph.nodes.clear();
      state.CopyTo(model.graph);
      return OpenOver(*graph, std::move(model), options);
    });
  });
}

void TF_SessionRun(TF_Session* session, const TF_Buffer* run_options, const TF_Output* inputs,
                   TF_Tensor* const* input_values, int num_inputs, const TF_Output* outputs,
                   TF_Tensor** output_values, int num_outputs, const TF_Operation* const* targets,
                   int num_targets, TF_Buffer* /*run_metadata*/, TF_Status* status) {
  Report(status, [&] {
    std::ranges::fill(Items(output_values, num_outputs, "output values"), nullptr);
    std::unique_lock lock(Deref(session, "the session").graph->mutex);
    const std::shared_ptr<Session> running = CatchUp(*session);
    const Request request =
        MakeRequest(*session->graph, Items(inputs, num_inputs, "inputs"),
                    Items(outputs, num_outputs, "outputs"), Items(targets, num_targets, "targets"));
    lock.unlock();

    std::vector<Tensor> feeds;
    for (const TF_Tensor* value : Items(input_values, num_inputs, "input values"))
      feeds.push_back(Unwrap(value, Hold::kForOneRun));
    StatusOr<std::vector<Tensor>> results = running->Run(
        request, feeds, run_options ? DecodeRunTimeout(Bytes(run_options)) : std::nullopt);
    ThrowIfFailed(WithPathHint(results.status()));
    std::vector<TF_Tensor> wrapped;
    for (Tensor& result : *results) wrapped.push_back(Wrap(std::move(result)));
    for (TF_Tensor& result : wrapped) *output_values++ = new TF_Tensor(std::move(result));
  });
}

void TF_CloseSession(TF_Session* session, TF_Status* status) {
  Report(status, [&] {
    const std::lock_guard lock(Deref(session, "the session").graph->mutex);
    if (session->session != nullptr) session->session->Cancel();
    session->session.reset();
  });
}

void TF_DeleteSession(TF_Session* session, TF_Status* status) {
  Report(status, [&] { delete session; });
}

TF_DeviceList* TF_SessionListDevices(TF_Session* session, TF_Status* status) {
  return Checked(status, [&] { return NewDeviceList(Deref(session, "the session").gpus); });
}

// Bindings for other languages link these whether or not their programs call them.
void TF_SessionPRunSetup(TF_Session* /*session*/, const TF_Output* /*inputs*/, int /*num_inputs*/,
                         const TF_Output* /*outputs*/, int /*num_outputs*/,
                         const TF_Operation* const* /*targets*/, int /*num_targets*/,
                         const char** handle, TF_Status* status) {
  if (handle != nullptr) *handle = nullptr;
  TF_SetStatus(status, TF_UNIMPLEMENTED, "thaw has no partial runs; use TF_SessionRun");
}

void TF_SessionPRun(TF_Session* session, const char* /*handle*/, const TF_Output* /*inputs*/,
                    TF_Tensor* const* /*input_values*/, int /*num_inputs*/,
                    const TF_Output* /*outputs*/, TF_Tensor** /*output_values*/,
                    int /*num_outputs*/, const TF_Operation* const* /*targets*/,
                    int /*num_targets*/, TF_Status* status) {
  TF_SessionPRunSetup(session, nullptr, 0, nullptr, 0, nullptr, 0, nullptr, status);
}

void TF_DeletePRunHandle(const char* /*handle*/) {}
