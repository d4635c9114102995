#include "runtime/restore.h"

#include <filesystem>

#include "runtime/restore_match.h"
#include "runtime/restore_nodes.h"

namespace thaw::impl {
namespace {

Status CheckDeclaredShape(const Variable& variable) {
  const StatusOr<Tensor> value = variable.Read();
  THAW_REQUIRE(!value.ok() || variable.declared_shape().IsCompatibleWith(value->shape()), "'",
               variable.name(), "' has shape ", variable.declared_shape(), " in the graph, but ",
               value->shape(), " in the checkpoint");
  return OkStatus();
}

// Puts the variables back as they were where this fails.
Status RunSaver(Session& session, const Saver& saver, const std::vector<GraphVariable>& variables,
                const Checkpoint& checkpoint) {
  if (checkpoint.path().empty()) {
    return Unimplemented("this saver restores more than variables, so it needs files");
  }
  const std::filesystem::path path = std::filesystem::absolute(checkpoint.path());
  session.state().files().Allow(path.parent_path().string());
  const auto turn = session.TakeTurn();
  std::unique_lock lock(session.state().state_mutex());
  std::vector<std::pair<Tensor, uint64_t>> before;
  before.reserve(variables.size());
  for (const GraphVariable& each : variables) {
    before.emplace_back(each.variable->Freeze(), each.variable->version());
  }
  lock.unlock();
  Status status = RunWithAssets(session, {std::string(TensorName::Parse(saver.restore_op).node)},
                                {{saver.filename_tensor, path}});
  lock.lock();
  for (size_t i = 0; i < variables.size(); ++i) {
    const Variable& variable = *variables[i].variable;
    if (variable.version() != before[i].second) status.Update(CheckDeclaredShape(variable));
  }
  for (size_t i = 0; i < variables.size() && !status.ok(); ++i) {
    variables[i].variable->Clear();
    if (before[i].first.has_value()) status.Update(variables[i].variable->Assign(before[i].first));
  }
  return status;
}

// Reads everything before it changes anything.
Status RestoreVariables(Session& session, const SaverLayout& saver, const Checkpoint& checkpoint) {
  THAW_ASSIGN_OR_RETURN(const std::vector<GraphVariable> variables, GraphVariables(session));
  if (variables.empty() && saver.empty()) {
    return FailedPrecondition("the graph has no variables to restore; it may be frozen");
  }
  THAW_ASSIGN_OR_RETURN(const auto matches, MatchVariables(variables, saver, checkpoint));
  std::vector<Tensor> values;
  for (const RestoreMatch& match : matches) {
    THAW_ASSIGN_OR_RETURN(values.emplace_back(), checkpoint.Read(match.key, match.spec));
  }
  if (const std::optional<Saver>& ops = session.model().saver; ops && saver.does_more) {
    values.clear();
    return RunSaver(session, *ops, variables, checkpoint);
  }
  const auto turn = session.TakeTurn();
  const std::unique_lock lock(session.state().state_mutex());
  for (size_t i = 0; i < matches.size(); ++i) {
    THAW_RETURN_IF_ERROR(matches[i].variable->Assign(std::move(values[i])));
  }
  return OkStatus();
}

Status RestoreFromFiles(Session& session, const SaverLayout& saver, const Checkpoint& checkpoint) {
  const Status status = RestoreVariables(session, saver, checkpoint);
  if (!absl::IsNotFound(status) && !absl::IsInvalidArgument(status)) {
    return status.ok() ? status : WithContext(status, checkpoint.path());
  }
  return {status.code(),
          Cat(checkpoint.path(), ": ", MessageOf(status),
              "\n'thaw checkpoint diff' shows all the differences. 'thaw checkpoint convert' mends "
              "changed names and packings, and so does restoring with rules.")};
}

Status RestoreSavedModel(Session& session) {
  const Model& model = session.model();
  if (model.checkpoint.empty()) return OkStatus();
  const SaverLayout saver = ReadSaverLayout(model, session.registry());
  if (saver.empty()) return OkStatus();
  THAW_ASSIGN_OR_RETURN(const Checkpoint checkpoint,
                        OpenOwnWeights(model, session.state().files()));
  return RestoreFromFiles(session, saver, checkpoint);
}

}  // namespace

StatusOr<Checkpoint> OpenOwnWeights(const Model& model, const FileAccess& access) {
  StatusOr<Checkpoint> checkpoint = Checkpoint::OpenWithin(model.checkpoint, access);
  if (!absl::IsNotFound(checkpoint.status())) return checkpoint;
  return NotFound("the SavedModel lacks its weights: copy its whole folder, with all of '",
                  std::filesystem::path(model.checkpoint).parent_path().string(), "' (",
                  MessageOf(checkpoint.status()), ")");
}

Status StartSession(Session& session) {
  return Catching([&]() -> Status {
    THAW_RETURN_IF_ERROR(RestoreSavedModel(session));
    const Model& model = session.model();
    if (model.folder.empty() && !model.assets.empty()) {
      return FailedPrecondition("the SavedModel needs the file '", model.assets[0].path,
                                "', so load it from its folder, not from memory");
    }
    const Status status = RunWithAssets(session, model.init_ops);
    return status.ok() ? status : WithContext(status, "while the SavedModel initializes itself");
  });
}

Status RestoreCheckpoint(Session& session, std::string_view path) {
  return Catching([&]() -> Status {
    THAW_ASSIGN_OR_RETURN(const Checkpoint checkpoint,
                          Checkpoint::Open(path, &session.state().files()));
    return RestoreFromFiles(session, ReadSaverLayout(session.model(), session.registry()),
                            checkpoint);
  });
}

Status RestoreCheckpoint(Session& session, const Checkpoint& checkpoint) {
  return Catching([&] {
    return RestoreVariables(session, ReadSaverLayout(session.model(), session.registry()),
                            checkpoint);
  });
}

Status RestoreFromMemory(Session& session, std::vector<std::string> files) {
  return Catching([&]() -> Status {
    THAW_ASSIGN_OR_RETURN(const Checkpoint checkpoint, Checkpoint::FromMemory(std::move(files)));
    return RestoreCheckpoint(session, checkpoint);
  });
}

}  // namespace thaw::impl
