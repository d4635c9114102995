// Applies the user's rules to the names of a checkpoint and a graph.
#ifndef THAW_RUNTIME_CONVERSION_RENAMING_H_
#define THAW_RUNTIME_CONVERSION_RENAMING_H_

#include <string>
#include <string_view>
#include <vector>

#include "runtime/conversion/cells.h"
#include "runtime/conversion/rules.h"

namespace thaw::impl {

// A name under which the graph may find a tensor or a cell of the checkpoint.
struct OfferedName {
  std::string name;
  bool is_by_rule = false;
};

// The rules must outlive it.
class Renaming {
 public:
  // Refuses a rule that names nothing, as it is likely a slip.
  static StatusOr<Renaming> Make(const ConversionRules& rules, const Inventory& stored,
                                 const Inventory& wanted);

  bool Skips(std::string_view name) const;
  // Whether a rule renames or shares it.
  bool Moves(std::string_view name) const;
  std::vector<OfferedName> NamesFor(std::string_view name) const;
  // A rule may name the cell's scope, or its first tensor.
  std::vector<OfferedName> ScopesFor(const RecurrentCell& cell) const;

 private:
  struct Move {
    const NameRule* rule;
    std::vector<NamePattern> targets;  // For sharing, the graph's names that its patterns match.
  };

  std::vector<Move> moves_;
  std::vector<const NamePattern*> skips_;
};

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_CONVERSION_RENAMING_H_
