// thaw profile
#include "api/internal/profile.h"

#include <cstdio>

#include "runtime/monitoring/json.h"
#include "tools/run_flags.h"
#include "tools/subcommand.h"
#include "tools/terminal.h"

namespace thaw::impl {
namespace {

class ProfileCommand : public Subcommand {
 public:
  std::string name() const override { return "profile"; }
  std::string help() const override { return "Show where the time of a run goes, by node and op"; }

  std::vector<Flag> Flags() override {
    std::vector<Flag> flags = {
        {"--runs", &runs_, "N", "Default: as many as take a second, up to 100"},
        {"--trace", &trace_, "FILE.json", "Write one run as a Chrome trace"},
        {"--json", &json_, "", "Print JSON, with every node"},
    };
    run_.AllowRandomFeeds(flags);
    run_.AddTo(flags);
    return flags;
  }

  Status CheckFlags() const override {
    THAW_REQUIRE(runs_.value_or(1) > 0, "--runs must be at least 1, not ", *runs_);
    return run_.Check();
  }

  Status Run() override {
    THAW_ASSIGN_OR_RETURN(const ReadyRun run, run_.Prepare());
    const auto profile = ProfileRequest(*run.session, *run.callable, run.feeds, runs_, trace_);
    THAW_RETURN_IF_ERROR(run.Explain(profile.status()));
    if (json_) {
      std::puts(ProfileJson(*profile).c_str());
    } else {
      for (const std::string& line : ProfileLines(*profile)) PrintLine(line);
    }
    return OkStatus();
  }

 private:
  RunFlags run_;
  std::optional<int64_t> runs_;
  std::string trace_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Subcommand> MakeProfileCommand() { return std::make_unique<ProfileCommand>(); }

}  // namespace thaw::impl
