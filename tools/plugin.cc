// thaw plugin, and thaw plugin check
#include <algorithm>

#include "api/internal/open.h"
#include "api/internal/plugin_loader.h"
#include "tools/plugin_checks.h"
#include "tools/plugin_flag.h"
#include "tools/plugin_new.h"
#include "tools/plugin_spy.h"
#include "tools/terminal.h"

namespace thaw::impl {
namespace {

// What one plugin adds, by op.
struct PluginContents {
  explicit PluginContents(const std::string& source) {
    for (const auto& extension : ExtensionsFrom(source)) {
      for (const ExtensionOp& op : extension->ops) defined.insert(op.schema.name);
      for (const ExtensionGradient& gradient : extension->gradients)
        with_gradient.insert(gradient.op);
      for (const ExtensionKernel& kernel : extension->kernels) ops.insert(kernel.def.op);
      for (const auto& [op, example] : extension->examples) examples[op].push_back(example);
    }
    ops.insert(defined.begin(), defined.end());
    ops.insert(with_gradient.begin(), with_gradient.end());
  }

  std::set<std::string> ops;
  std::set<std::string> defined;
  std::set<std::string> with_gradient;
  std::map<std::string, std::vector<std::string>> examples;
};

// A real GPU where there is one, and otherwise the simulated one.
StatusOr<CheckBench> ChooseBench(std::string gpus) {
  const auto exists = [](std::string_view choice) {
    const auto found = ListGpus(choice);
    return found.ok() && !found->empty();
  };
  if (gpus == "auto") gpus = exists("cuda") ? "cuda" : exists("sim:1") ? "sim:1" : "none";
  const bool is_simulated = gpus.starts_with("sim");
  CheckBench bench{gpus, is_simulated ? "the simulated GPU" : "the GPU"};
  THAW_ASSIGN_OR_RETURN(bench.registry,
                        CurrentRegistry(is_simulated ? GpuKind::kSimulated : GpuKind::kCuda));
  THAW_ASSIGN_OR_RETURN(bench.cuda_registry, CurrentRegistry());
  return bench;
}

class PluginCheckCommand final : public Subcommand {
 public:
  std::string name() const override { return "check"; }
  std::string help() const override {
    return "Test a plugin's gradients, its GPU kernels, and that it writes all of its outputs";
  }

  std::vector<Flag> Flags() override {
    std::vector<Flag> flags = {
        {"FILE", &path_, "", "The plugin", true},
        {"--op", &op_, "OP", "Only this op"},
        {"--set", &settings_, "NAME=VALUE",
         "An attribute, or an input: random(2,3), a literal or FILE.npy", false,
         [](std::string_view text) { return ParseTrialSettings(text).status(); }},
        {"--gpus", &gpus_, "auto|none|cuda|sim:N", "Default: a GPU, or else the simulated one",
         false, CheckGpuChoice}};
    spy_.AddTo(flags);
    others_.AddTo(flags);
    return flags;
  }

  Status CheckFlags() const override {
    THAW_REQUIRE(settings_.empty() || !spy_.has_model(), "give either --set or --model");
    return spy_.Check();
  }

  Status Run() override {
    THAW_RETURN_IF_ERROR(others_.Load());
    THAW_ASSIGN_OR_RETURN(source_, LoadPluginSource(path_));
    THAW_ASSIGN_OR_RETURN(bench_, ChooseBench(gpus_));
    PluginContents plugin(source_);
    THAW_REQUIRE(!plugin.ops.empty(), path_, " registers nothing");
    if (!op_.empty()) {
      THAW_REQUIRE(plugin.ops.contains(op_), path_, " has nothing for the op '", op_,
                   "', only for ", Join(plugin.ops, ", "));
      plugin.ops = {op_};
    }
    THAW_REQUIRE(settings_.empty() || plugin.ops.size() == 1, "--set needs an --op, one of ",
                 Join(plugin.ops, ", "));

    if (spy_.has_model()) {
      THAW_ASSIGN_OR_RETURN(const auto trials, spy_.Watch(*bench_.registry, plugin.ops));
      for (const OpTrial& trial : trials)
        Check(plugin, trial, Cat("node '", trial.call.name, "': "));
    } else {
      // Ops with a gradient come first, as that gives their gradient ops inputs that make sense.
      std::vector<std::string> ops(plugin.ops.begin(), plugin.ops.end());
      std::stable_partition(ops.begin(), ops.end(),
                            [&](auto& op) { return plugin.with_gradient.contains(op); });
      for (const std::string& op : ops) THAW_RETURN_IF_ERROR(CheckOp(plugin, op));
    }
    THAW_REQUIRE(failed_ == 0, failed_, " of ", Count(failed_ + passed_, "check"), " failed");
    THAW_REQUIRE(passed_ > 0, "nothing could be checked");
    PrintLine(Cat(Count(passed_, "check"), " passed"));
    return OkStatus();
  }

 private:
  Status CheckOp(const PluginContents& plugin, const std::string& name) {
    const OpSchema& op = *bench_.registry->FindOp(name);
    std::vector<const KernelDef*> kernels = bench_.registry->KernelsOf(name);
    std::ranges::copy(bench_.cuda_registry->KernelsOf(name), std::back_inserter(kernels));
    if (!plugin.with_gradient.contains(name)) {
      std::erase_if(kernels, [&](const KernelDef* kernel) { return kernel->source != source_; });
    }
    if (kernels.empty()) return Print(name, {{CheckResult::Verdict::kFailed, "it has no kernel"}});

    std::vector<std::string> examples = {""};
    if (const auto found = plugin.examples.find(name); found != plugin.examples.end()) {
      examples = found->second;
    } else if (gradient_ops_.contains(name)) {
      return Print(name, {{CheckResult::Verdict::kNote, "it was checked as part of a gradient"}});
    }
    for (const std::string& example : examples) {
      StatusOr<TrialSettings> settings = ParseTrialSettings(example);
      THAW_RETURN_IF_ERROR(WithContext(settings.status(), Cat("an example of ", name)));
      THAW_ASSIGN_OR_RETURN(const TrialSettings given, ParseTrialSettings(Join(settings_, ";")));
      for (const auto& [key, value] : given) (*settings)[key] = value;
      for (const Attrs& types : TypeChoices(op, kernels, *settings)) {
        const auto run = [&](const OpTrial& trial) { return RunTrial(bench_, trial); };
        const auto trial = Catching([&] { return MakeTrial(op, types, *settings, run); });
        if (trial.ok()) {
          Check(plugin, *trial, "");
          continue;
        }
        return Print(name,
                     {{CheckResult::Verdict::kFailed, std::string(MessageOf(trial.status()))}});
      }
    }
    return OkStatus();
  }

  void Check(const PluginContents& plugin, const OpTrial& trial, const std::string& prefix) {
    const std::string& op = trial.call.op->name;
    PrintLine(Cat(prefix, trial));
    std::fflush(stdout);  // A kernel may crash.
    TrialReport report =
        CheckTrial(bench_, trial, plugin.defined.contains(op) || plugin.with_gradient.contains(op));
    gradient_ops_.merge(report.gradient_ops);
    PrintResults(report.results);
  }

  Status Print(const std::string& title, const std::vector<CheckResult>& results) {
    PrintLine(title);
    PrintResults(results);
    return OkStatus();
  }

  void PrintResults(const std::vector<CheckResult>& results) {
    for (const auto& [verdict, text] : results) {
      passed_ += verdict == CheckResult::Verdict::kPassed ? 1 : 0;
      failed_ += verdict == CheckResult::Verdict::kFailed ? 1 : 0;
      constexpr std::string_view kLabels[] = {"  ok      ", "  note    ", "  FAILED  "};
      std::string_view label = kLabels[static_cast<int>(verdict)];
      for (std::string_view rest = text; !rest.empty(); label = "          ") {
        const std::string_view line = rest.substr(0, rest.find('\n'));
        PrintLine(Cat(label, line));
        rest = Trim(rest.substr(line.size()));
      }
    }
  }

  std::string path_;
  std::string op_;
  std::vector<std::string> settings_;
  std::string gpus_ = "auto";
  SpyFlags spy_;
  PluginFlag others_;

  std::string source_;
  CheckBench bench_;
  std::set<std::string> gradient_ops_;
  int passed_ = 0;
  int failed_ = 0;
};

class PluginCommand final : public Subcommand {
 public:
  std::string name() const override { return "plugin"; }
  std::string help() const override { return "Start or test a library of custom ops"; }
  std::vector<Flag> Flags() override { return {}; }
  std::vector<Subcommand*> Children() override { return {new_.get(), &check_}; }
  Status Run() override { return OkStatus(); }

 private:
  std::unique_ptr<Subcommand> new_ = MakePluginNewCommand();
  PluginCheckCommand check_;
};

}  // namespace

std::unique_ptr<Subcommand> MakePluginCommand() { return std::make_unique<PluginCommand>(); }

}  // namespace thaw::impl
