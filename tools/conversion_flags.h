// The flags that give the rules for converting a checkpoint.
#ifndef THAW_TOOLS_CONVERSION_FLAGS_H_
#define THAW_TOOLS_CONVERSION_FLAGS_H_

#include <optional>
#include <string>
#include <vector>

#include "runtime/conversion/rules.h"
#include "runtime/session.h"
#include "tools/subcommand.h"

namespace thaw::impl {

class ConversionFlags {
 public:
  void AddTo(std::vector<Flag>& flags);
  bool any() const;
  StatusOr<ConversionRules> Read() const;

 private:
  std::vector<std::string> rules_;
  std::vector<std::string> files_;
  std::optional<double> source_forget_bias_;
  std::optional<double> target_forget_bias_;
  std::string source_model_;
};

// `--checkpoint`, which converts only where it is asked to.
class RestoreFlags {
 public:
  void AddTo(std::vector<Flag>& flags);
  Status Check() const;
  bool has_checkpoint() const { return !checkpoint_.empty(); }
  // Does nothing where no checkpoint was named.
  Status Restore(Session& session) const;

 private:
  std::string checkpoint_;
  bool converts_ = false;
  ConversionFlags conversion_;
};

}  // namespace thaw::impl

#endif  // THAW_TOOLS_CONVERSION_FLAGS_H_
