#include "tools/model_flags.h"

#include <optional>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "api/internal/open.h"
#include "graph/formats/load.h"

namespace thaw::impl {
namespace {

Status CheckThreadsFlag(std::string_view text) {
  int threads = 0;
  THAW_REQUIRE(absl::SimpleAtoi(std::string(text), &threads), "'", text, "' is not a count");
  return CheckThreadCount(threads);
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

}  // namespace thaw::impl
