// Recognises the LSTM and GRU cells among the tensors of a checkpoint or a graph.
#ifndef THAW_RUNTIME_CONVERSION_CELLS_H_
#define THAW_RUNTIME_CONVERSION_CELLS_H_

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "runtime/conversion/graph_facts.h"
#include "runtime/conversion/inventory.h"
#include "runtime/conversion/packing.h"

namespace thaw::impl {

struct RecurrentCell {
  const CellStorage& weights() const { return storages.find("")->second; }
  CellKind kind() const { return weights().packing->kind; }
  const CellSize& size() const { return weights().size; }
  // "Keras LSTM, float32, 7 inputs, 4 units"
  std::string Describe() const;

  std::string scope;
  DType dtype = DType::kInvalid;
  // By slot, with the weights under "". A saver may store a buffer both whole and cell by cell.
  std::multimap<std::string, CellStorage> storages;
  // For a cell of a cuDNN layer, even where its variable is not stored: that is then its key.
  std::optional<CellStorage> buffer;
  // The name of its first tensor, or of its buffer.
  std::string anchor;
  std::optional<LstmFacts> facts;
  // Its graph is known, and was not seen to use it as a standard LSTM.
  bool is_unconfirmed = false;
};

// `flow` is of the graph that the inventory's variables are in.
std::vector<RecurrentCell> FindCells(const Inventory& inventory, const Dataflow& flow);

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_CONVERSION_CELLS_H_
