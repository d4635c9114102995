// How a chain of elementwise steps runs on inputs of certain shapes.
#ifndef THAW_KERNELS_MATH_CHAIN_LAYOUT_H_
#define THAW_KERNELS_MATH_CHAIN_LAYOUT_H_

#include <cstdint>
#include <vector>

#include "kernels/math/chain_program.h"

namespace thaw::impl {

// The floats that a thread keeps for values that need no tensor. They fit the first-level cache.
inline constexpr int64_t kChainScratch = 8192;
// Shorter rows are copied end to end, which costs less than a call for each.
inline constexpr int64_t kLeastOwnRow = 12;

// Where a stage finds or puts a value.
struct ChainPlace {
  // The steps read the block from scratch memory, with its rows end to end.
  bool is_in_scratch() const { return scratch >= 0; }

  int tensor = -1;  // The value whose tensor has it, if any.
  int64_t offset = 0;
  Shape strides;     // In that tensor, for each axis of the stage.
  int scratch = -1;  // Which block of the scratch memory. A tensor's elements are copied there.
  int64_t row_stride = 0;  // As the steps see it.
};

// One step of a stage. Its operands are places.
struct ChainCall {
  UnaryLoop unary = nullptr;
  BinaryLoop binary = nullptr;  // With neither, it sums each row.
  int x = 0;
  int y = 0;
  int z = 0;
  Repeated repeated = Repeated::kNeither;
  bool by_rows = false;  // Otherwise a block is one run.
};

// Steps whose results have one shape. All run on a block before any runs on the next.
struct ChainStage {
  int64_t rows() const { return sizes[sizes.rank() - 2]; }
  int64_t columns() const { return sizes.back(); }

  Shape sizes;  // That shape, in as few axes as the operands allow, but two at least.
  int64_t block_rows = 1;
  int64_t block_columns = 1;
  int64_t scratch_stride = 0;
  Shape grid;  // The number of blocks along each axis.
  int64_t blocks = 0;
  double block_cycles = 0;
  std::vector<ChainPlace> places;
  std::vector<ChainCall> calls;
};

struct ChainLayout {
  // A step that needs a tensor before the stages run.
  struct Allocation {
    int value;
    int output;  // Or -1.
    int donor;   // An input that it may overwrite, or -1.
  };

  static StatusOr<ChainLayout> For(const ChainProgram& program, std::vector<PartialShape> inputs);

  std::vector<Shape> shapes;  // Of each value.
  std::vector<Allocation> allocations;
  std::vector<ChainStage> stages;
  std::vector<int> late_sums;  // Outputs that are summed from a tensor, after the stages.
};

}  // namespace thaw::impl

#endif  // THAW_KERNELS_MATH_CHAIN_LAYOUT_H_
