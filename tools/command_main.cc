#include "tools/command_main.h"

#include <CLI/CLI.hpp>
#include <array>
#include <cstdio>

#include "core/memory_guard.h"
#include "tools/subcommand.h"
#include "tools/terminal.h"

namespace thaw::impl {
namespace {

constexpr int kExitRefused = 1;
constexpr int kExitWrongCall = 2;

void AddFlag(CLI::App& app, const Flag& flag) {
  const auto add = [&]<typename T>(T* value) {
    if constexpr (std::is_same_v<T, bool>) {
      return app.add_flag(flag.name, *value, flag.help);
    } else {
      // One value at a time, so that a repeatable flag does not swallow the model's path.
      return app.add_option(flag.name, *value, flag.help)
          ->type_name(flag.value_name)
          ->allow_extra_args(false);
    }
  };
  CLI::Option* option = std::visit(add, flag.value)->required(flag.is_required);
  if (flag.check) {
    option->check([check = flag.check](const std::string& value) {
      return std::string(MessageOf(check(value)));
    });
  }
}

using SubcommandsByParser = std::map<const CLI::App*, Subcommand*>;

void AddSubcommand(CLI::App& parent, Subcommand& subcommand, SubcommandsByParser& parsers) {
  CLI::App& parser = *parent.add_subcommand(subcommand.name(), subcommand.help());
  parsers[&parser] = &subcommand;
  for (const Flag& flag : subcommand.Flags()) AddFlag(parser, flag);
  for (Subcommand* child : subcommand.Children()) {
    parser.require_subcommand(1);
    AddSubcommand(parser, *child, parsers);
  }
}

const CLI::App& Innermost(const CLI::App& app) {
  return app.get_subcommands().empty() ? app : Innermost(*app.get_subcommands().front());
}

// "thaw checkpoint list"
std::string FullName(const CLI::App& app) {
  return (app.get_parent() ? FullName(*app.get_parent()) + " " : "") + app.get_name();
}

// For the first word that was not understood, the subcommands or flags that are near it.
std::string ExplainStrayWord(const CLI::App& app, const std::string& word) {
  std::vector<std::string> names;
  for (const CLI::App* subcommand : app.get_subcommands({}))
    names.push_back(subcommand->get_name());
  for (const CLI::Option* option : app.get_options()) names.push_back(option->get_name());
  const std::vector<std::string_view> known(names.begin(), names.end());
  const bool is_leaf = app.get_subcommands({}).empty();
  const char* noun = word.starts_with('-') ? "flag" : is_leaf ? "argument" : "command";
  return Cat("unexpected ", noun, " '", word, "'.",
             DidYouMean(word.substr(0, word.find('=')), known));
}

int ReportWrongCall(const CLI::App& app, const CLI::ParseError& error) {
  const CLI::App& last = Innermost(app);
  const std::vector<std::string> stray = app.remaining(/*recurse=*/true);
  PrintNote("error: " + (stray.empty() ? error.what() : ExplainStrayWord(last, stray.front())));
  PrintNote(Cat("see '", FullName(last), " --help'"));
  return kExitWrongCall;
}

int RunSubcommand(Subcommand& subcommand, const CLI::App& parser) {
  if (const Status call = subcommand.CheckFlags(); !call.ok()) {
    PrintNote(Cat("error: ", MessageOf(call)));
    PrintNote(Cat("see '", FullName(parser), " --help'"));
    return kExitWrongCall;
  }
  if (const Status settings = ApplyLimitSettings(); !settings.ok()) {
    PrintNote(Cat("error: ", MessageOf(settings)));
    return kExitWrongCall;
  }
  Status status = Catching([&] { return subcommand.Run(); });
  if (status.ok() && (std::fflush(stdout) != 0 || std::ferror(stdout) != 0)) {
    status = DataLoss("cannot write to standard output");
  }
  if (status.ok()) return 0;
  if (!status.message().empty()) PrintNote(Cat("error: ", MessageOf(status)));
  return kExitRefused;
}

int ParseAndRun(int argc, const char* const* argv) {
  const std::array subcommands = {
      MakeInspectCommand(),    MakeRunCommand(),     MakeTrainCommand(),  MakeExportCommand(),
      MakeDoctorCommand(),     MakeMemoryCommand(),  MakeDrawCommand(),   MakeProfileCommand(),
      MakeCheckpointCommand(), MakeKernelsCommand(), MakePluginCommand(), MakeDevicesCommand()};
  CLI::App app("Runs TensorFlow graphs without TensorFlow.", "thaw");
  app.set_version_flag("--version", "thaw " THAW_VERSION);
  app.require_subcommand(1);
  app.get_formatter()->column_width(28);
  SubcommandsByParser parsers;
  for (const auto& subcommand : subcommands) AddSubcommand(app, *subcommand, parsers);
  if (argc <= 1) {
    std::fputs(app.help().c_str(), stderr);
    return kExitWrongCall;
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {  // For --help or --version.
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    return ReportWrongCall(app, error);
  }
  const CLI::App& chosen = Innermost(app);
  return RunSubcommand(*parsers.at(&chosen), chosen);
}

}  // namespace
}  // namespace thaw::impl

int ThawCommandMain(int argc, const char* const* argv) {
  return thaw::impl::ParseAndRun(argc, argv);
}
