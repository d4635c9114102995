// Ops that name files and read them.
#include "absl/strings/str_cat.h"
#include "core/io/file.h"
#include "core/op.h"
#include "kernels/checkpoint/ops.h"

namespace thaw::impl {
namespace {

Status RequireScalarInputs(const KernelContext& context) {
  for (int i = 0; i < context.num_inputs(); ++i) {
    THAW_REQUIRE(context.input(i).rank() == 0, context.call().input_arg(i).name,
                 " must be a scalar, but is ", context.input(i));
  }
  return OkStatus();
}

Status ReadFile(KernelContext& context) {
  THAW_RETURN_IF_ERROR(RequireScalarInputs(context));
  THAW_ASSIGN_OR_RETURN(const std::string path,
                        context.state().files().Resolve(context.input(0).scalar<std::string>()));
  THAW_ASSIGN_OR_RETURN(const FileBytes file, FileBytes::OpenRegular(path));
  context.SetOutput(0, Tensor::Scalar(std::string(file.view())));
  return OkStatus();
}

// With no `shard` input, the name is the pattern of all the shards.
Status ShardName(KernelContext& context) {
  THAW_RETURN_IF_ERROR(RequireScalarInputs(context));
  const auto number = [&](int input) {
    return absl::StrCat(absl::Dec(context.input(input).scalar<int32_t>(), absl::kZeroPad5));
  };
  const int last = context.num_inputs() - 1;
  context.SetOutput(0, Tensor::Scalar(Cat(context.input(0).scalar<std::string>(), "-",
                                          last == 2 ? number(1) : "?????", "-of-", number(last))));
  return OkStatus();
}

}  // namespace

void RegisterFileOps(Registry& registry) {
  // Stateful, unlike TensorFlow's, so that each run sees the file as it is then.
  registry.Op("ReadFile(filename: string) -> (contents: string)")
      .Traits(kStateful)
      .Shape(ScalarShapes)
      .Kernel(ReadFile);
  registry
      .Op("ShardedFilename(basename: string, shard: int32, num_shards: int32) -> "
          "(filename: string)")
      .Shape(ScalarShapes)
      .Kernel(ShardName);
  registry.Op("ShardedFilespec(basename: string, num_shards: int32) -> (filename: string)")
      .Shape(ScalarShapes)
      .Kernel(ShardName);
}

}  // namespace thaw::impl
