#include "graph/passes/accumulator.h"

#include <algorithm>
#include <vector>

namespace thaw::impl {

std::optional<Accumulator> Accumulator::Match(Node& carry, const Consumers& consumers) {
  if (!carry.Is("_Carry")) return std::nullopt;
  const std::vector<Node*>& readers = consumers.Of(carry);
  const Node& next = *carry.inputs[1].node;
  if (readers.size() != 2 || !next.Is("_Hold") || consumers.Of(next).size() != 1) {
    return std::nullopt;
  }
  Node* update = next.inputs[0].node;
  if (std::ranges::count(readers, update) != 1 || consumers.Of(*update).size() != 1) {
    return std::nullopt;
  }
  const Node& last = *readers[readers[0] == update ? 1 : 0];
  if (!last.Is("_Hold") || consumers.Of(last).size() != 1) return std::nullopt;
  Node* exit = consumers.Of(last)[0];
  if (!exit->Is("_Exit")) return std::nullopt;
  return Accumulator{&carry, update, exit};
}

}  // namespace thaw::impl
