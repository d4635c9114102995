// A recording knows each variable by its address, so every run must leave it where it was.
#ifndef THAW_RUNTIME_REPLAY_VARIABLES_H_
#define THAW_RUNTIME_REPLAY_VARIABLES_H_

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/variable.h"

namespace thaw::impl {

struct VariableLocation {
  bool operator==(const VariableLocation&) const = default;

  Variable* variable = nullptr;
  const void* address = nullptr;
  Shape shape;
};
using VariableLocations = std::vector<VariableLocation>;

// The variables of one plan, and which of them its runs have written.
class PlanVariables {
 public:
  PlanVariables(std::vector<Variable*> variables, Device* gpu);

  // These two go around a run. True where it wrote a variable that no earlier one did.
  void NoteVersions();
  bool NoteWrites();

  // Nothing unless all have a value on the GPU.
  std::optional<VariableLocations> Locate() const;
  // The same, after doing the host's part of each write: a variable gets memory that nothing
  // shares, and a higher version.
  std::optional<VariableLocations> PrepareWrites();

 private:
  std::vector<Variable*> variables_;
  Device* gpu_;
  std::vector<uint64_t> versions_;
  std::vector<bool> is_written_;
};

// Those that a run has assigned another tensor, or copied on writing. Nothing where a replay could
// not copy the new value into the old tensor.
std::optional<std::vector<Variable*>> FindMoved(const VariableLocations& before,
                                                const VariableLocations& after);

// Holds the tensors that a captured run moves variables out of, and in the end gives them back.
class VariableHomes {
 public:
  explicit VariableHomes(std::span<Variable* const> moved);
  VariableHomes(const VariableHomes&) = delete;
  ~VariableHomes();

  // Queues the copy of each new value into the old tensor. Throws StatusError.
  void CopyValuesHome();

 private:
  std::vector<std::pair<Variable*, Tensor>> homes_;
};

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_REPLAY_VARIABLES_H_
