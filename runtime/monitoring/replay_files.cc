#include "runtime/monitoring/replay_files.h"

#include <algorithm>
#include <filesystem>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "runtime/restore_nodes.h"
#include "runtime/save.h"

namespace thaw::impl {

Status CheckReplayFolder(const std::string& folder) {
  namespace fs = std::filesystem;
  THAW_REQUIRE(!folder.empty(), "the folder for the replay has no name");
  std::error_code error;
  if (!fs::exists(folder, error) ||
      (fs::is_directory(folder, error) && fs::is_empty(folder, error)))
    return OkStatus();
  return AlreadyExists("a replay needs a new or empty folder, which '", folder, "' is not");
}

StatusOr<std::string> SaveEvidence(const NumericsCheck::Evidence& evidence,
                                   const std::string& folder) {
  THAW_RETURN_IF_ERROR(CheckReplayFolder(folder));
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) return PermissionDenied("cannot make the folder '", folder, "': ", error.message());
  const std::filesystem::path path(folder);
  if (!evidence.node_inputs.empty())
    THAW_RETURN_IF_ERROR(WriteNpz((path / "node_inputs.npz").string(), evidence.node_inputs));
  const std::string feeds = path / "feeds.npz";
  THAW_RETURN_IF_ERROR(WriteNpz(feeds, evidence.feeds));
  return feeds;
}

StatusOr<std::string> SaveFailedRun(Session& session, const std::string& folder) {
  const auto turn = session.TakeTurn();
  const NumericsCheck* check = NumericsCheck::Of(session);
  if (check == nullptr || !check->evidence())
    return FailedPrecondition("the latest run did not fail a check of numerics");
  const NumericsCheck::Evidence& evidence = *check->evidence();
  THAW_ASSIGN_OR_RETURN(const std::string feeds, SaveEvidence(evidence, folder));
  std::string flags = Cat("--check-numerics --feeds ", ShellWord(feeds));
  for (const std::string& fetch : evidence.request.fetches)
    flags += Cat(" --fetch ", ShellWord(fetch));
  for (const std::string& target : evidence.request.targets)
    flags += Cat(" --target ", ShellWord(target));
  if (std::ranges::none_of(session.model().graph.nodes, IsVariableNode)) return flags;
  const std::string prefix = std::filesystem::path(folder) / "variables";
  THAW_RETURN_IF_ERROR(SaveCheckpoint(session, prefix));
  return Cat(flags, " --checkpoint ", ShellWord(prefix));
}

Status WithReplayCommand(const Status& failure, const StatusOr<std::string>& command) {
  return {failure.code(), Cat(MessageOf(failure), command.ok() ? "\nTo replay it: " + *command
                                                               : Cat("\nIt could not be saved: ",
                                                                     MessageOf(command.status())))};
}

std::string ShellWord(std::string_view text) {
  const auto is_plain = [](char c) {
    return absl::ascii_isalnum(c) || std::string_view("_-./:=,+").find(c) != std::string_view::npos;
  };
  if (!text.empty() && std::ranges::all_of(text, is_plain)) return std::string(text);
  return Cat("'", absl::StrReplaceAll(std::string(text), {{"'", "'\\''"}}), "'");
}

}  // namespace thaw::impl
