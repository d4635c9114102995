// What a subcommand of `thaw` is. Only command_main.cc includes CLI11, which compiles slowly.
#ifndef THAW_TOOLS_SUBCOMMAND_H_
#define THAW_TOOLS_SUBCOMMAND_H_

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/status.h"

namespace thaw::impl {

struct Flag {
  std::string name;  // "--fetch", or "MODEL" for a positional argument.
  // A bool takes no value, and a vector's flag may be repeated.
  std::variant<bool*, int*, std::optional<int64_t>*, std::optional<double>*, std::string*,
               std::vector<std::string>*>
      value;
  std::string value_name;  // For the help: "TENSOR".
  std::string help;
  bool is_required = false;
  // Looks at each value as typed. An error makes the call a wrong one, with exit status 2.
  std::function<Status(std::string_view)> check;
};

class Subcommand {
 public:
  virtual ~Subcommand() = default;

  virtual std::string name() const = 0;
  virtual std::string help() const = 0;
  // They point into this object.
  virtual std::vector<Flag> Flags() = 0;
  // Where there are any, one of them must follow, and runs instead.
  virtual std::vector<Subcommand*> Children() { return {}; }
  // Looks at the flags together. An error makes the call a wrong one.
  virtual Status CheckFlags() const { return OkStatus(); }
  // An error gives exit status 1.
  virtual Status Run() = 0;
};

std::unique_ptr<Subcommand> MakeInspectCommand();
std::unique_ptr<Subcommand> MakeRunCommand();
std::unique_ptr<Subcommand> MakeProfileCommand();
std::unique_ptr<Subcommand> MakeTrainCommand();
std::unique_ptr<Subcommand> MakeCheckpointCommand();
std::unique_ptr<Subcommand> MakeKernelsCommand();
std::unique_ptr<Subcommand> MakeDevicesCommand();
std::unique_ptr<Subcommand> MakeExportCommand();
std::unique_ptr<Subcommand> MakeDoctorCommand();
std::unique_ptr<Subcommand> MakePluginCommand();
std::unique_ptr<Subcommand> MakeDrawCommand();
std::unique_ptr<Subcommand> MakeMemoryCommand();

}  // namespace thaw::impl

#endif  // THAW_TOOLS_SUBCOMMAND_H_
