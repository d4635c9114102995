// Ops that write checkpoints.
#include <unistd.h>

#include <filesystem>

#include "core/io/checkpoint_writer.h"
#include "core/io/writable_paths.h"
#include "core/op.h"
#include "kernels/checkpoint/ops.h"

namespace thaw::impl {
namespace {

namespace fs = std::filesystem;

// A checkpoint's files stand beside its prefix, so the whole folder must be allowed.
StatusOr<std::string> WritablePrefix(KernelContext& context, std::string_view path) {
  THAW_REQUIRE(!path.empty(), "the checkpoint's path is empty");
  const FileAccess& writable = WritablePaths(context.state());
  StatusOr<std::string> real = writable.Resolve(path);
  if (real.ok() && writable.Resolve(fs::path(*real).parent_path().string()).ok()) return real;
  if (absl::IsInvalidArgument(real.status())) return real;
  return PermissionDenied("the graph may not write '", path,
                          "': its folder is not among the allowed paths");
}

StatusOr<std::string> OutputPrefix(KernelContext& context, int input) {
  THAW_REQUIRE(context.input(input).size() == 1, context.call().input_arg(input).name,
               " must have 1 element, but is ", context.input(input));
  return WritablePrefix(context, context.input(input).scalar<std::string>());
}

// The inputs are the path, the keys, the slices unless the op is Save, and then the tensors.
StatusOr<std::vector<SavedTensor>> TensorsOfSaveOp(const KernelContext& context) {
  const int first = static_cast<int>(context.call().op->inputs.size()) - 1;
  const int count = context.num_inputs() - first;
  for (int i = 1; i < first; ++i) {
    THAW_REQUIRE(context.input(i).size() == count, context.call().input_arg(i).name, " must have ",
                 Count(count, "element"), ", but is ", context.input(i));
  }
  std::vector<SavedTensor> tensors;
  for (int i = 0; i < count; ++i) {
    SavedTensor& saved = tensors.emplace_back(
        SavedTensor{context.input(1).data<std::string>()[i], context.input(first + i)});
    if (first > 2 && !context.input(2).data<std::string>()[i].empty()) {
      THAW_ASSIGN_OR_RETURN(saved.spec, ParseSliceSpec(context.input(2).data<std::string>()[i]));
    }
  }
  return tensors;
}

template <auto kWrite>
Status SaveTensors(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const std::vector<SavedTensor> tensors, TensorsOfSaveOp(context));
  THAW_ASSIGN_OR_RETURN(const std::string prefix, OutputPrefix(context, 0));
  return kWrite(prefix, tensors);
}

// Copies the parts into one shard, where TensorFlow renames them, so that the change is atomic.
Status MergeCheckpoints(KernelContext& context) {
  THAW_REQUIRE(context.input(0).rank() == 1, "checkpoint_prefixes must be a vector, but is ",
               context.input(0));
  THAW_ASSIGN_OR_RETURN(const std::string destination, OutputPrefix(context, 1));
  std::vector<std::string> sources;
  std::vector<SavedTensor> tensors;
  for (const std::string& path : context.input(0).values<std::string>()) {
    THAW_ASSIGN_OR_RETURN(const std::string source, WritablePrefix(context, path));
    if (std::error_code error; !fs::exists(source + ".index", error)) {
      THAW_REQUIRE(context.attrs().Bool("allow_missing_files"), "there is no checkpoint at '", path,
                   "'");
      continue;
    }
    THAW_RETURN_IF_ERROR(ReadSavedTensors(source, WritablePaths(context.state()), tensors));
    sources.push_back(source);
  }
  THAW_REQUIRE(!sources.empty(), "there is no checkpoint to merge");
  THAW_RETURN_IF_ERROR(WriteSlicedCheckpoint(destination, tensors));
  for (const std::string& source : sources) {
    if (source == destination) continue;
    RemoveCheckpoint(source);
    // This fails for a folder that holds anything else.
    if (context.attrs().Bool("delete_old_dirs")) rmdir(fs::path(source).parent_path().c_str());
  }
  return OkStatus();
}

}  // namespace

void RegisterSaveOps(Registry& registry) {
  const auto add = [&](std::string_view signature, std::string_view attrs, KernelFunction kernel) {
    // The lock keeps a reference variable from changing between its checksum and its bytes.
    registry.Op(signature)
        .Attrs(attrs)
        .Traits(kSideEffect | kReadsState)
        .Shape(UnknownShapes)
        .Kernel(kernel);
  };
  add("Save(filename: string, tensor_names: string, data: T) -> ()", "T: list(type) >= 1",
      SaveTensors<WriteV1Checkpoint>);
  add("SaveSlices(filename: string, tensor_names: string, shapes_and_slices: string, data: T) -> "
      "()",
      "T: list(type) >= 1", SaveTensors<WriteV1Checkpoint>);
  add("SaveV2(prefix: string, tensor_names: string, shape_and_slices: string, tensors: dtypes) -> "
      "()",
      "dtypes: list(type) >= 1", SaveTensors<WriteSlicedCheckpoint>);
  add("MergeV2Checkpoints(checkpoint_prefixes: string, destination_prefix: string) -> ()",
      "delete_old_dirs: bool = true; allow_missing_files: bool = false", MergeCheckpoints);
}

}  // namespace thaw::impl
