// Where the CudnnRNN ops keep each weight in their one opaque buffer.
//
// Saved models hold that buffer, so this is a file format. It is what Keras writes: all the
// matrices and then all the biases, each in canonical order. That goes cell by cell, where a cell
// is one direction of one layer, forward before backward:
//
//   matrices   W for each gate, R for each gate, and then the projection P if there is one
//   biases     that of W for each gate, and then that of R for each gate
//
// Matrices are row-major, with a row for each of their outputs. The gates of an LSTM are input,
// forget, candidate and output; those of a GRU are reset, update and candidate.
#ifndef THAW_CORE_RNN_LAYOUT_H_
#define THAW_CORE_RNN_LAYOUT_H_

#include <cstdint>
#include <vector>

#include "core/status.h"

namespace thaw::impl {

enum class RnnMode : uint8_t { kRelu, kTanh, kLstm, kGru };

// A dense part of the buffer, in elements. A bias has one column.
struct RnnBlock {
  int64_t size() const { return rows * columns; }
  int64_t end() const { return offset + size(); }

  int64_t offset = 0;
  int64_t rows = 0;
  int64_t columns = 0;
};

// The rest holds only for a layout that passes Check.
struct RnnLayout {
  Status Check() const {
    THAW_REQUIRE(layers > 0 && units > 0 && inputs > 0 && projection >= 0,
                 "the numbers of layers, units and inputs must be positive and num_proj not ",
                 "negative, but they are ", layers, ", ", units, ", ", inputs, " and ", projection);
    THAW_REQUIRE(projection == 0 || mode == RnnMode::kLstm, "only an LSTM has a projection, so ",
                 "num_proj must be 0, not ", projection);
    THAW_REQUIRE(!skips_input || inputs == units, "skip_input needs as many inputs as units, but ",
                 "there are ", inputs, " and ", units);
    const double widths = 1.0 * inputs + 4.0 * hidden() + 2;
    THAW_REQUIRE(8.0 * layers * units * widths < 0x1p62, "a buffer for ", Count(layers, "layer"),
                 " of ", units, " units with ", inputs, " inputs would be too large");
    return OkStatus();
  }

  int64_t gates() const { return mode == RnnMode::kLstm ? 4 : (mode == RnnMode::kGru ? 3 : 1); }
  int64_t cells() const { return layers * directions; }
  // The width of h, and of one direction's output.
  int64_t hidden() const { return projection > 0 ? projection : units; }
  int64_t InputWidth(int64_t cell) const {
    return cell < directions ? inputs : directions * hidden();
  }
  // Such a cell adds its input to every gate as it is. Its W have no columns, but have biases.
  bool SkipsInput(int64_t cell) const { return skips_input && cell < directions; }
  int64_t size() const { return InputBiases(cells()).offset; }

  // Each of these has the blocks of all the gates, one below the other.
  RnnBlock InputWeights(int64_t cell) const {
    const int64_t first_layer = cell < directions ? cell : directions;
    return {first_layer * MatrixElements(0) + (cell - first_layer) * MatrixElements(directions),
            gates() * units, InputColumns(cell)};
  }
  RnnBlock RecurrentWeights(int64_t cell) const {
    return {InputWeights(cell).end(), gates() * units, hidden()};
  }
  RnnBlock InputBiases(int64_t cell) const {
    return {InputWeights(cells()).offset + 2 * cell * gates() * units, gates() * units, 1};
  }
  RnnBlock RecurrentBiases(int64_t cell) const {
    return {InputBiases(cell).end(), gates() * units, 1};
  }
  // Empty where there is no projection.
  RnnBlock Projection(int64_t cell) const {
    return {RecurrentWeights(cell).end(), projection, units};
  }
  // One gate's part of a block that has them all.
  RnnBlock Gate(const RnnBlock& all, int64_t gate) const {
    return {all.offset + gate * units * all.columns, units, all.columns};
  }

  // The two lists that the conversion ops take and return.
  int64_t matrix_count() const { return bias_count() + (projection > 0 ? cells() : 0); }
  int64_t bias_count() const { return 2 * gates() * cells(); }
  std::vector<RnnBlock> CanonicalMatrices() const {
    std::vector<RnnBlock> blocks;
    for (int64_t cell = 0; cell < cells(); ++cell) {
      AppendGates(InputWeights(cell), blocks);
      AppendGates(RecurrentWeights(cell), blocks);
      if (projection > 0) blocks.push_back(Projection(cell));
    }
    return blocks;
  }
  std::vector<RnnBlock> CanonicalBiases() const {
    std::vector<RnnBlock> blocks;
    for (int64_t cell = 0; cell < cells(); ++cell) {
      AppendGates(InputBiases(cell), blocks);
      AppendGates(RecurrentBiases(cell), blocks);
    }
    return blocks;
  }

  bool operator==(const RnnLayout& other) const = default;

  RnnMode mode = RnnMode::kLstm;
  int64_t layers = 1;
  int64_t directions = 1;  // Or 2.
  int64_t inputs = 0;
  int64_t units = 0;
  int64_t projection = 0;  // The width that h is projected to, or 0.
  bool skips_input = false;

 private:
  int64_t InputColumns(int64_t cell) const { return SkipsInput(cell) ? 0 : InputWidth(cell); }
  int64_t MatrixElements(int64_t cell) const {
    return (gates() * (InputColumns(cell) + hidden()) + projection) * units;
  }
  void AppendGates(const RnnBlock& all, std::vector<RnnBlock>& blocks) const {
    for (int64_t gate = 0; gate < gates(); ++gate) blocks.push_back(Gate(all, gate));
  }
};

}  // namespace thaw::impl

#endif  // THAW_CORE_RNN_LAYOUT_H_
