// Decides which recurrent cell of a checkpoint each one of a graph is.
#ifndef THAW_RUNTIME_CONVERSION_CELL_PAIRS_H_
#define THAW_RUNTIME_CONVERSION_CELL_PAIRS_H_

#include <vector>

#include "runtime/conversion/renaming.h"

namespace thaw::impl {

struct CellPair {
  const RecurrentCell* target = nullptr;
  const RecurrentCell* source = nullptr;  // Null where none was found.
  // The names do not prove it: a scope was replaced, or the two are only the same kind of layer.
  bool is_assumed = false;
  std::vector<const RecurrentCell*> candidates;  // Where there is no source, those that would fit.
};

// One for each of `targets`. A source of the same name may be of another kind or size.
std::vector<CellPair> PairCells(const std::vector<RecurrentCell>& targets,
                                const std::vector<RecurrentCell>& sources,
                                const Renaming& renaming);

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_CONVERSION_CELL_PAIRS_H_
