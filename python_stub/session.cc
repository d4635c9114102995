#include "python_stub/session.h"

#include <unordered_map>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "api/internal/open.h"
#include "api/internal/profile.h"
#include "api/internal/signatures.h"
#include "core/printable.h"
#include "python_stub/arrays.h"
#include "python_stub/bindings.h"
#include "python_stub/signals.h"
#include "runtime/conversion/convert.h"
#include "runtime/monitoring/json.h"
#include "runtime/monitoring/replay_files.h"
#include "runtime/restore.h"
#include "runtime/save.h"

namespace thaw::impl {
namespace {

// A list of rules, or the path of a file of them.
ConversionRules RulesFromPython(nb::handle given) {
  ConversionRules rules;
  if (nb::isinstance<nb::list>(given) || nb::isinstance<nb::tuple>(given)) {
    for (nb::handle rule : given) Check(rules.Add(TextOf(rule, "a rule")));
  } else {
    constexpr std::string_view kWhat = "rules must be a list of them or a file's path";
    const Status read = rules.AddFile(PathOf(given, kWhat));
    Check(absl::IsNotFound(read) ? WithContext(read, kWhat) : read);
  }
  return rules;
}

// So that a usual call allocates none of its lists.
template <typename T>
using CallList = absl::InlinedVector<T, 6>;

// A str with its text. The reference keeps the text alive while other threads run.
struct HeldName {
  HeldName(nb::handle name, std::string_view what)
      : text(TextOf(name, what)), owner(nb::borrow(name)) {}

  std::string_view text;
  nb::object owner;
};

struct FeedDict {
  CallList<HeldName> names;
  CallList<nb::object> values;
};

FeedDict ReadFeeds(nb::handle mapping) {
  FeedDict feeds;
  if (mapping.is_none()) return feeds;
  if (!PyDict_Check(mapping.ptr())) {
    const nb::dict copy;
    if (PyDict_Merge(copy.ptr(), mapping.ptr(), 1) < 0) {
      Check(TakePythonError("the feeds must map names to values"));
    }
    return ReadFeeds(copy);
  }
  for (const auto [name, value] : nb::borrow<nb::dict>(mapping)) {
    feeds.names.emplace_back(name, "the name of a feed");
    feeds.values.push_back(nb::borrow(value));
  }
  return feeds;
}

CallList<Tensor> FeedTensors(const Callable& callable, FeedDict& feeds) {
  const std::vector<DType>& dtypes = Session::FeedTypes(callable);
  CallList<Tensor> tensors;
  for (size_t i = 0; i < dtypes.size(); ++i) {
    tensors.push_back(FeedFromPython(feeds.values[i], dtypes[i], feeds.names[i].text));
  }
  return tensors;
}

// A copy of the lists, tuples and dicts of `fetches`, with `leaf(name)` for each name.
nb::object MapFetches(nb::handle fetches, absl::FunctionRef<nb::object(nb::handle)> leaf,
                      int depth = 0) {
  constexpr int kDeepest = 64;  // A list may hold itself.
  if (depth > kDeepest) Check(InvalidArgument("the fetches are nested too deeply"));
  if (PyDict_Check(fetches.ptr())) {
    nb::dict mapped;
    for (const auto [key, item] : nb::borrow<nb::dict>(fetches)) {
      mapped[key] = MapFetches(item, leaf, depth + 1);
    }
    return mapped;
  }
  const bool is_list = PyList_Check(fetches.ptr());
  if (!is_list && !PyTuple_Check(fetches.ptr())) return leaf(fetches);
  nb::list mapped;
  for (Py_ssize_t i = 0; i < PySequence_Fast_GET_SIZE(fetches.ptr()); ++i) {
    mapped.append(
        MapFetches(nb::borrow(PySequence_Fast_GET_ITEM(fetches.ptr(), i)), leaf, depth + 1));
  }
  if (is_list) return mapped;
  if (!PyTuple_CheckExact(fetches.ptr()) && nb::hasattr(fetches, "_make")) {
    return fetches.attr("_make")(mapped);  // A named tuple.
  }
  return nb::tuple(mapped);
}

bool NamesTensor(std::string_view fetch) { return TensorName::Parse(fetch).port.has_value(); }

// All that `close` lets go of. A run holds it, so that closing from another thread is safe.
class LiveSession {
 public:
  explicit LiveSession(std::unique_ptr<Session> session) : session_(std::move(session)) {}

  Session& session() { return *session_; }

  // Needs the GIL, which guards the cache.
  std::shared_ptr<Callable> Prepare(const CallList<HeldName>& feeds,
                                    const CallList<HeldName>& fetches) {
    key_.clear();
    for (const auto* names : {&feeds, &fetches}) {
      AppendSize(names->size());
      for (const HeldName& name : *names) {
        AppendSize(name.text.size());
        key_ += name.text;
      }
    }
    if (const auto found = callables_.find(key_); found != callables_.end()) return found->second;

    std::string key = key_;
    Request request;
    for (const HeldName& feed : feeds) request.feeds.emplace_back(feed.text);
    for (const HeldName& fetch : fetches) {
      (NamesTensor(fetch.text) ? request.fetches : request.targets).emplace_back(fetch.text);
    }
    auto callable = Unwrap(Interruptibly([&] { return session_->Prepare(request); }));
    if (callables_.size() >= kMostCallables) callables_.clear();
    return callables_[std::move(key)] = std::move(callable);
  }

  std::vector<Tensor> Run(Callable& callable, FeedDict& feeds, nb::handle timeout) {
    const std::optional<double> seconds = TimeoutFromPython(timeout);
    const CallList<Tensor> tensors = FeedTensors(callable, feeds);
    std::vector<Tensor> results;
    Check(Interruptibly(
        [&] { return session_->Run(callable, tensors, results, /*observer=*/nullptr, seconds); }));
    return results;
  }

 private:
  static constexpr size_t kMostCallables = 64;  // A miss only falls back on the session's cache.

  void AppendSize(size_t size) { key_.append(reinterpret_cast<const char*>(&size), sizeof size); }

  std::unique_ptr<Session> session_;
  std::unordered_map<std::string, std::shared_ptr<Callable>> callables_;
  std::string key_;  // Kept for its capacity.
};

std::vector<std::string> FileContents(nb::handle files) {
  std::vector<std::string> contents;
  for (nb::handle file : files) {
    if (!nb::isinstance<nb::bytes>(file)) {
      Check(
          InvalidArgument("a checkpoint in memory is a list with the bytes of each of its files"));
    }
    const auto bytes = nb::borrow<nb::bytes>(file);
    contents.emplace_back(bytes.c_str(), bytes.size());
  }
  return contents;
}

// thaw.Session.
class PySession {
 public:
  PySession(const PyGraph& graph, nb::handle threads, nb::handle gpus, bool strict_placement,
            bool optimize, nb::handle timeout, nb::handle allowed_paths, bool check_numerics,
            bool compare_devices) {
    SessionOptions options =
        SessionOptionsFromPython(threads, gpus, strict_placement, optimize, allowed_paths);
    options.timeout = TimeoutFromPython(timeout);
    options.check_numerics = check_numerics;
    options.compare_devices = compare_devices;
    live_ = std::make_shared<LiveSession>(
        Unwrap(Interruptibly([&] { return OpenSession(graph.model, std::move(options)); })));
  }
  explicit PySession(std::unique_ptr<Session> session)
      : live_(std::make_shared<LiveSession>(std::move(session))) {}

  nb::object Run(nb::handle fetches, nb::handle feed_dict, nb::handle timeout) {
    const auto live = Live();
    CallList<HeldName> names;
    const nb::object structure = MapFetches(
        fetches, [&](nb::handle name) { return names.emplace_back(name, "a fetch").owner; });
    FeedDict feeds = ReadFeeds(feed_dict);
    std::vector<Tensor> results = live->Run(*live->Prepare(feeds.names, names), feeds, timeout);

    auto name = names.begin();
    auto result = results.begin();
    return MapFetches(structure, [&](nb::handle /*leaf*/) -> nb::object {
      const std::string_view text = name++->text;
      if (!NamesTensor(text)) return nb::none();
      return ResultToPython(std::move(*result++), text);
    });
  }

  nb::dict RunSignature(nb::handle key, nb::handle inputs, nb::handle timeout) {
    const auto live = Live();
    Session& session = live->session();
    const Signature& signature = *Unwrap(FindSignature(session.model(), TextOf(key, "the key")));
    FeedDict feeds = ReadFeeds(inputs);
    std::vector<std::string> keys;
    for (const HeldName& name : feeds.names) keys.emplace_back(name.text);
    const Request request = Unwrap(SignatureRequest(signature, keys));
    const auto callable = Interruptibly([&] { return session.Prepare(request); });
    Check(NoteMissingInputs(callable.status(), signature, request));

    std::vector<Tensor> results = live->Run(**callable, feeds, timeout);
    nb::dict outputs;
    auto result = results.begin();
    for (const auto& [name, output] : signature.outputs) {
      outputs[ToPython(name)] = ResultToPython(std::move(*result++), name);
    }
    return outputs;
  }

  // The native half of thaw.profile: the report as JSON, and as text.
  nb::tuple Profile(nb::handle fetches, nb::handle feed_dict, nb::handle runs, nb::handle trace) {
    std::optional<int64_t> count;
    if (!runs.is_none() && !nb::try_cast(runs, count.emplace())) {
      Check(InvalidArgument("runs must be an int or None, not ", MessageText(nb::repr(runs))));
    }
    const std::string path = trace.is_none() ? "" : PathOf(trace, "the trace's path");
    const auto profile = Observe(fetches, feed_dict,
                                 [&](auto&... run) { return ProfileRequest(run..., count, path); });
    return nb::make_tuple(ToPython(ProfileJson(profile)),
                          ToPython(Join(ProfileLines(profile), "\n")));
  }

  void Restore(nb::handle checkpoint, nb::handle rules) {
    const auto live = Live();
    if (nb::isinstance<nb::list>(checkpoint) || nb::isinstance<nb::tuple>(checkpoint)) {
      if (!rules.is_none()) Check(InvalidArgument("only a checkpoint on disk can be converted"));
      std::vector<std::string> files = FileContents(checkpoint);
      return Check(
          Interruptibly([&] { return RestoreFromMemory(live->session(), std::move(files)); }));
    }
    const std::string path = PathOf(checkpoint, "the checkpoint's path");
    if (rules.is_none()) {
      return Check(Interruptibly([&] { return RestoreCheckpoint(live->session(), path); }));
    }
    const ConversionRules parsed = RulesFromPython(rules);
    for (const std::string& warning :
         Unwrap(Interruptibly([&] { return RestoreConverted(live->session(), path, parsed); }))) {
      if (PyErr_WarnFormat(PyExc_UserWarning, 1, "%s", Printable(warning).c_str()) < 0)
        throw nb::python_error();
    }
  }

  void Save(nb::handle prefix) {
    const auto live = Live();
    const std::string path = PathOf(prefix, "the checkpoint's prefix");
    Check(Interruptibly([&] { return SaveCheckpoint(live->session(), path); }));
  }

  void Initialize() {
    const auto live = Live();
    Check(Interruptibly([&] { return RunInitializers(live->session()); }));
  }

  template <std::string PlacedNode::*kField>
  nb::dict Placement() {
    const auto live = Live();
    nb::dict placement;
    for (const auto& [node, placed] : WithoutGil([&] { return live->session().Placement(); })) {
      placement[ToPython(node)] = ToPython(placed.*kField);
    }
    return placement;
  }

  // The report of the latest run, or None for a session without that kind of watcher.
  template <typename Watcher, auto kToJson>
  nb::object ReportJson() {
    const auto live = Live();
    const Watcher* watcher = Watcher::Of(live->session());
    if (watcher == nullptr) return nb::none();
    return ToPython(WithoutGil([&] {
      const auto turn = live->session().TakeTurn();
      return kToJson(watcher->report());
    }));
  }

  nb::str SaveReplay(nb::handle folder) {
    const auto live = Live();
    const std::string path = PathOf(folder, "the replay's folder");
    return ToPython("thaw run MODEL " +
                    Unwrap(WithoutGil([&] { return SaveFailedRun(live->session(), path); })));
  }

  int64_t Replays() const { return Live()->session().replays(); }

  void Cancel() { Live()->session().Cancel(); }

  void Close() { live_.reset(); }

 private:
  // What `observe(session, callable, feeds)` makes of the arguments of a run.
  template <typename Observing>
  auto Observe(nb::handle fetches, nb::handle feed_dict, const Observing& observe) ->
      typename std::invoke_result_t<Observing, Session&, Callable&,
                                    const CallList<Tensor>&>::value_type {
    const auto live = Live();
    CallList<HeldName> names;
    MapFetches(fetches, [&](nb::handle name) { return names.emplace_back(name, "a fetch").owner; });
    FeedDict feeds = ReadFeeds(feed_dict);
    const std::shared_ptr<Callable> callable = live->Prepare(feeds.names, names);
    const CallList<Tensor> tensors = FeedTensors(*callable, feeds);
    return Unwrap(Interruptibly([&] { return observe(live->session(), *callable, tensors); }));
  }

  std::shared_ptr<LiveSession> Live() const {
    if (live_ == nullptr) Check(FailedPrecondition("the session is closed"));
    return live_;
  }

  std::shared_ptr<LiveSession> live_;
};

}  // namespace

SessionOptions SessionOptionsFromPython(nb::handle threads, nb::handle gpus, bool strict_placement,
                                        bool optimize, nb::handle allowed_paths) {
  SessionOptions options{.gpus = std::string(TextOf(gpus, "gpus")),
                         .strict_placement = strict_placement,
                         .optimize = optimize};
  Check(CheckGpuChoice(options.gpus));
  if (!threads.is_none() && !nb::try_cast(threads, options.threads)) {
    Check(InvalidArgument("threads must be a small int or None, not ",
                          MessageText(nb::repr(threads))));
  }
  // A str is iterable too, and its "/" would allow everything.
  if (nb::isinstance<nb::str>(allowed_paths) || !nb::isinstance<nb::iterable>(allowed_paths)) {
    Check(InvalidArgument("allowed_paths must be a list of paths"));
  }
  for (nb::handle path : allowed_paths) {
    options.allowed_paths.push_back(PathOf(path, "an allowed path"));
  }
  return options;
}

std::optional<double> TimeoutFromPython(nb::handle seconds) {
  if (seconds.is_none()) return std::nullopt;
  double timeout = 0;
  if (!nb::try_cast(seconds, timeout)) {
    Check(InvalidArgument("timeout must be a number of seconds or None, not ",
                          MessageText(nb::repr(seconds))));
  }
  Check(CheckTimeout(timeout));
  return timeout;
}

nb::object SessionToPython(std::unique_ptr<Session> session) {
  return nb::cast(PySession(std::move(session)));
}

void BindSession(nb::module_& module) {
  using nb::arg;
  nb::class_<PySession>(module, "Session",
                        "Runs a graph and holds its variables. Threads may share one.",
                        nb::is_weak_referenceable())
      .def(nb::init<const PyGraph&, nb::handle, nb::handle, bool, bool, nb::handle, nb::handle,
                    bool, bool>(),
           arg("graph"), arg("threads") = nb::none(), arg("gpus") = "auto",
           arg("strict_placement") = false, arg("optimize") = true, nb::kw_only(),
           arg("timeout") = nb::none(), arg("allowed_paths") = nb::tuple(),
           arg("check_numerics") = false, arg("compare_devices") = false,
           "Opens a session; a SavedModel restores and initialises itself. The graph may open\n"
           "files only in its own folder and under `allowed_paths`. `timeout` bounds each run,\n"
           "in seconds.")
      .def("run", &PySession::Run, arg("fetches").none(), arg("feed_dict") = nb::none(),
           nb::kw_only(), arg("timeout") = nb::none(),
           "Computes `fetches`: a name, or lists, tuples and dicts of names. The result has the\n"
           "same structure, with a value for each tensor ('y:0') and None for each op ('y').\n"
           "A `timeout` takes the place of the session's.")
      .def("run_signature", &PySession::RunSignature, arg("key"), arg("inputs") = nb::none(),
           nb::kw_only(), arg("timeout") = nb::none(),
           "Runs one of `graph.signatures`. Inputs and outputs go by the signature's own keys.")
      .def("cancel", &PySession::Cancel,
           "Makes the runs that other threads have in progress end soon, with CANCELLED.")
      .def("restore", &PySession::Restore, arg("checkpoint"), nb::kw_only(),
           arg("rules") = nb::none(),
           "Sets the variables from a checkpoint: its prefix, one of its files or its folder.\n"
           "With `rules`, a list that may be empty or a file's path, it converts the checkpoint\n"
           "for this graph, and warns of what it assumes.")
      .def("save", &PySession::Save, arg("prefix"),
           "Writes the variables to a checkpoint, and names it as the latest of its folder.")
      .def("initialize", &PySession::Initialize,
           "Runs the graph's initialisers for the variables that have no value, and for tables.")
      .def("placement", &PySession::Placement<&PlacedNode::device>,
           "The device of each node of the runs so far.")
      .def("placement_reasons", &PySession::Placement<&PlacedNode::reason>,
           "For each of those nodes, why it is on its device.")
      .def("save_replay", &PySession::SaveReplay, arg("folder"),
           "After a NumericsError, saves the run's feeds and variables and the node's inputs in a "
           "new\n"
           "folder. Returns the command that repeats the run.")
      .def("_numerics", &PySession::ReportJson<NumericsCheck, NumericsJson>)
      .def("_comparison", &PySession::ReportJson<DeviceComparer, ComparisonJson>)
      .def("_profile", &PySession::Profile, arg().none(), arg().none(), arg().none(), arg().none())
      .def("_replays", &PySession::Replays)
      .def("close", &PySession::Close, "Frees the variables and threads, once runs have ended.")
      .def("__enter__", [](nb::handle self) { return nb::borrow(self); })
      .def("__exit__", [](PySession& self, const nb::args& /*exception*/) { self.Close(); });
}

}  // namespace thaw::impl
