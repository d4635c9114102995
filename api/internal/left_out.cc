#include "api/internal/left_out.h"

#include <cstdlib>
#include <utility>

#include "absl/strings/str_split.h"
#include "kernels/builtin_ops.h"

namespace thaw::impl {
namespace {

std::set<std::string> SplitOpList(std::string_view list) {
  return absl::StrSplit(std::string(list), ',', absl::SkipEmpty());
}

struct OpChoice {
  OpChoice() : left_out(SplitOpList(OpsLeftOutOfBuild())) {
    RegisterBuiltinOps(kept);
    const char* only = std::getenv("THAW_ONLY_OPS");
    if (only != nullptr && *only != '\0') KeepOnly(SplitOpList(only));
  }

  void KeepOnly(const std::set<std::string>& wanted) {
    const Registry all = std::exchange(kept, {});
    kept.Report(all.status());
    for (std::string_view name : all.OpNames()) {
      const OpSchema& op = *all.FindOp(name);
      // No plan can be made without the executor's own ops.
      if (!wanted.contains(op.name) && !op.Is(kHandledByExecutor)) {
        left_out.insert(op.name);
        continue;
      }
      kept.AddOp(op);
      for (const KernelDef* kernel : all.KernelsOf(name)) kept.AddKernel(*kernel);
    }
  }

  Registry kept;
  std::set<std::string> left_out;
};

const OpChoice& TheOpChoice() {
  static const auto& choice = *new OpChoice;
  return choice;
}

}  // namespace

const Registry& KeptOps() { return TheOpChoice().kept; }

const std::set<std::string>& LeftOutOps() { return TheOpChoice().left_out; }

}  // namespace thaw::impl
