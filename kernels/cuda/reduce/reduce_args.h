#ifndef THAW_KERNELS_CUDA_REDUCE_REDUCE_ARGS_H_
#define THAW_KERNELS_CUDA_REDUCE_REDUCE_ARGS_H_

#include <cstdint>

#include "core/dtype.h"
#include "kernels/cuda/reduce/fold.h"
#include "kernels/cuda/reduce/geometry.h"

namespace thaw::impl::gpu {

// How many loads a thread has in flight, to hide the latency of memory.
inline constexpr int kReduceBatch = 4;

// One pass from [outer, length, inner] to [outer, pieces, inner].
struct ReducePass {
  // A block is a whole team, or else as many as fit in kBlockTeam threads.
  constexpr int64_t lines_per_block() const { return kBlockTeam / team; }

  Lines lines;
  int team = 1;  // Threads for each piece. Along rows it is kBlockTeam, or at most a warp.
  Fold fold = Fold::kSum;
  const void* input = nullptr;
  DType input_type = DType::kInvalid;
  void* output = nullptr;
  DType output_type = DType::kInvalid;
};

struct ReduceArgs {
  ReducePass pass;
  bool squares_input = false;
  int64_t divisor = 1;
  bool takes_root = false;
};

// The fold is kMin or kMax. A last pass needs no `output` of the values themselves.
struct ArgReduceArgs {
  ReducePass pass;
  const int64_t* input_positions;  // What an earlier pass found, or null.
  void* positions;
  DType position_type;
};

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_REDUCE_REDUCE_ARGS_H_
