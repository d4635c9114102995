#include "tools/model_flags.h"

#include <optional>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "api/internal/open.h"
#include "graph/formats/load.h"
#include "runtime/monitoring/replay_files.h"
#include "runtime/stop_check.h"

namespace thaw::impl {
namespace {

Status CheckThreadsFlag(std::string_view text) {
  int threads = 0;
  THAW_REQUIRE(absl::SimpleAtoi(std::string(text), &threads), "'", text, "' is not a count");
  return CheckThreadCount(threads);
}

Status CheckTimeoutFlag(std::string_view text) {
  double seconds = 0;
  THAW_REQUIRE(absl::SimpleAtod(std::string(text), &seconds), "'", text,
               "' is not a number of seconds");
  return CheckTimeout(seconds);
}

}  // namespace

void ModelFlags::AddTo(std::vector<Flag>& flags) {
  flags.push_back({"MODEL", &path_, "", "A GraphDef, a MetaGraph or a SavedModel's folder", true});
  flags.push_back({"--tags", &tags_, "A,B", "Which graph of a SavedModel that has several"});
  plugins_.AddTo(flags);
}

StatusOr<std::shared_ptr<const Model>> ModelFlags::Load() const {
  THAW_RETURN_IF_ERROR(plugins_.Load());
  std::optional<std::vector<std::string>> tags;
  if (!tags_.empty()) tags.emplace() = absl::StrSplit(tags_, ',', absl::SkipEmpty());
  THAW_ASSIGN_OR_RETURN(Model model, LoadModel(path_, tags));
  return std::make_shared<const Model>(std::move(model));
}

void SessionFlags::AddTo(std::vector<Flag>& flags) {
  flags.push_back(
      {"--threads", &options_.threads, "N", "Default: one for each core", false, CheckThreadsFlag});
  flags.push_back({"--gpus", &options_.gpus, "auto|none|cuda|sim:N",
                   "Settings may follow: sim:2,memory=1GiB", false, CheckGpuChoice});
  flags.push_back({"--strict-placement", &options_.strict_placement, "",
                   "Refuse a device pin that cannot be met"});
  flags.push_back({"--no-optimize", &no_optimize_, "", "Neither fold nor fuse nodes"});
  flags.push_back({"--timeout", &options_.timeout, "SECONDS",
                   "Stop any run of the graph that takes longer", false, CheckTimeoutFlag});
  flags.push_back({"--allow-path", &options_.allowed_paths, "PATH",
                   "Let the graph open files there, besides in its own folder"});
}

SessionOptions SessionFlags::Options() const {
  SessionOptions options = options_;
  options.optimize = !no_optimize_;
  return options;
}

StatusOr<std::unique_ptr<Session>> SessionFlags::Open(std::shared_ptr<const Model> model) const {
  return OpenSession(std::move(model), Options());
}

std::string SpellCommand(std::string_view name, ModelFlags model, SessionFlags session) {
  std::vector<Flag> flags;
  model.AddTo(flags);
  session.AddTo(flags);
  std::string command = Cat("thaw ", name);
  for (const Flag& flag : flags) {
    const auto add = [&](const std::string& value) {
      command += Cat(flag.name.starts_with('-') ? " " + flag.name : "", " ", ShellWord(value));
    };
    if (const auto* is_on = std::get_if<bool*>(&flag.value)) {
      if (**is_on) command += " " + flag.name;
    } else if (const auto* count = std::get_if<int*>(&flag.value)) {
      if (**count != 0) add(Cat(**count));
    } else if (const auto* text = std::get_if<std::string*>(&flag.value)) {
      if (!(*text)->empty() && (flag.name != "--gpus" || **text != "auto")) add(**text);
    } else if (const auto* list = std::get_if<std::vector<std::string>*>(&flag.value)) {
      for (const std::string& value : **list) add(value);
    }
  }
  return command;
}

}  // namespace thaw::impl
