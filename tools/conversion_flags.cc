#include "tools/conversion_flags.h"

#include "runtime/conversion/convert.h"
#include "runtime/restore.h"
#include "tools/terminal.h"

namespace thaw::impl {
namespace {

Status CheckRuleFlag(std::string_view text) { return ConversionRules().Add(text); }

Status CheckForgetBiasFlag(std::string_view text) {
  THAW_REQUIRE(CheckRuleFlag(Cat("forget_bias source ", text)).ok(), "'", text,
               "' is not a number");
  return OkStatus();
}

}  // namespace

void ConversionFlags::AddTo(std::vector<Flag>& flags) {
  flags.push_back({"--rule", &rules_, "RULE",
                   "'rename OLD NEW', 'share TENSOR VARIABLE...' or 'skip NAME'", false,
                   CheckRuleFlag});
  flags.push_back({"--rules", &files_, "FILE", "A file with a rule on each line"});
  flags.push_back({"--source-model", &source_model_, "MODEL",
                   "The graph that wrote the checkpoint. Default: the .meta beside it"});
  flags.push_back({"--source-forget-bias", &source_forget_bias_, "X",
                   "What the checkpoint's LSTMs added. Default: as its graph says", false,
                   CheckForgetBiasFlag});
  flags.push_back({"--target-forget-bias", &target_forget_bias_, "X",
                   "What the model's LSTMs add. Default: as it says", false, CheckForgetBiasFlag});
}

bool ConversionFlags::any() const {
  return !rules_.empty() || !files_.empty() || source_forget_bias_ || target_forget_bias_ ||
         !source_model_.empty();
}

StatusOr<ConversionRules> ConversionFlags::Read() const {
  ConversionRules rules;
  for (const std::string& rule : rules_) THAW_RETURN_IF_ERROR(rules.Add(rule));
  for (const std::string& file : files_) THAW_RETURN_IF_ERROR(rules.AddFile(file));
  if (source_forget_bias_) rules.source_forget_bias = source_forget_bias_;
  if (target_forget_bias_) rules.target_forget_bias = target_forget_bias_;
  rules.source_model = source_model_;
  return rules;
}

void RestoreFlags::AddTo(std::vector<Flag>& flags) {
  flags.push_back({"--checkpoint", &checkpoint_, "PATH", "Restore the variables from there"});
  flags.push_back({"--convert", &converts_, "",
                   "Convert that checkpoint for the model, as the next five flags do too"});
  conversion_.AddTo(flags);
}

Status RestoreFlags::Check() const {
  THAW_REQUIRE(!checkpoint_.empty() || !(converts_ || conversion_.any()),
               "--convert and the flags for rules need --checkpoint");
  return OkStatus();
}

Status RestoreFlags::Restore(Session& session) const {
  if (checkpoint_.empty()) return OkStatus();
  if (!converts_ && !conversion_.any()) return RestoreCheckpoint(session, checkpoint_);
  THAW_ASSIGN_OR_RETURN(const ConversionRules rules, conversion_.Read());
  THAW_ASSIGN_OR_RETURN(const auto warnings, RestoreConverted(session, checkpoint_, rules));
  for (const std::string& warning : warnings) PrintNote("warning: " + warning);
  return OkStatus();
}

}  // namespace thaw::impl
