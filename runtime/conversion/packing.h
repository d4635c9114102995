// The ways in which libraries store the weights of an LSTM or a GRU. Each has a reader and a
// writer of one canonical form, so that any of them converts to any other.
#ifndef THAW_RUNTIME_CONVERSION_PACKING_H_
#define THAW_RUNTIME_CONVERSION_PACKING_H_

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/rnn_layout.h"
#include "core/tensor.h"

namespace thaw::impl {

// A GRU applies its reset gate before its recurrent matrix or after it. These are two functions.
enum class CellKind { kLstm, kGruResetBefore, kGruResetAfter };

// A cell is one direction of one layer.
struct CellSize {
  bool operator==(const CellSize&) const = default;
  int64_t hidden() const { return projection > 0 ? projection : units; }

  int64_t inputs = 0;
  int64_t units = 0;
  int64_t projection = 0;
  bool has_peepholes = false;
};

struct GateWeights {
  Tensor input;           // [inputs, units]
  Tensor recurrent;       // [hidden, units]
  Tensor bias;            // [units]
  Tensor recurrent_bias;  // [units], or no value where the packing has one bias.
};

struct CellWeights {
  std::vector<GateWeights> gates;
  // The projection [units, hidden] and then the three peepholes, where the cell has them.
  std::vector<Tensor> extras;
};

struct Packing;

// Where a checkpoint keeps one cell's weights, or one of an optimiser's slots for them.
struct CellStorage {
  const Packing* packing = nullptr;
  CellSize size;
  // A letter for each gate: input, forget, candidate and output, or reset, update and candidate.
  std::string order;
  std::vector<std::string> keys;  // For the parts of the packing.
  // For a cuDNN buffer, which holds several cells.
  RnnLayout layout;
  int64_t index = 0;
};

struct Packing {
  struct Part {
    std::string name;  // Within the cell's scope.
    Shape shape;
  };

  std::string_view name;
  CellKind kind;
  std::string_view order;
  // The first is the matrix for the input. Null for a cuDNN buffer.
  std::vector<Part> (*parts)(const CellSize& size);
  // These two keep the gates in the order of the storage.
  CellWeights (*read)(const CellStorage& storage, std::span<const Tensor> parts);
  void (*write)(const CellStorage& storage, const CellWeights& weights, std::vector<Tensor>& parts);
};

// Those that keep each cell in variables of its own.
std::span<const Packing> NamedPackings();
// That of TF1's cells and the LSTMBlock ops, which is also the canonical form of a cuDNN LSTM.
const Packing& JoinedLstmPacking();

bool HasConvertibleCells(const RnnLayout& layout);
CellSize SizeOfCell(const RnnLayout& layout, int64_t cell);
// For such cells: the opaque buffer, and what the saver of a cuDNN layer stores for it.
const Packing& BufferPacking(RnnMode mode);
const Packing& CanonicalPacking(RnnMode mode);

// Rewrites the `stored` tensors of `from` as the `parts` of `to`, whose kind and size are the
// same. A buffer in `parts` keeps its other cells.
void RepackCell(const CellStorage& from, std::span<const Tensor> stored, double forget_shift,
                const CellStorage& to, std::vector<Tensor>& parts);

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_CONVERSION_PACKING_H_
