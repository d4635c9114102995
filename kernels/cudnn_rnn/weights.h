// The matrices of the opaque buffer, made ready for many products.
#ifndef THAW_KERNELS_CUDNN_RNN_WEIGHTS_H_
#define THAW_KERNELS_CUDNN_RNN_WEIGHTS_H_

#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "kernels/cudnn_rnn/call.h"
#include "kernels/simd/gemm.h"

namespace thaw::impl {

// The right-hand side of a product: packed for float32, and read in place for float64.
class RnnMatrix {
 public:
  // Forwards, a row is multiplied by the transpose of a block, and backwards by the block itself.
  enum class Pass : uint8_t { kForward, kBackward };

  RnnMatrix(const Tensor& params, const RnnBlock& block, Pass pass, ThreadPool& pool);

  // Sets `c`, or adds to it. Both `a` and `c` are dense, with `rows` rows.
  void Multiply(const void* a, int64_t rows, void* c, bool accumulate, ThreadPool& pool) const;

 private:
  PackedMatrix packed_;
  Tensor unpacked_;
  bool is_transposed_ = false;
};

// What the forward pass multiplies by. Copies share their memory.
struct CellMatrices {
  CellMatrices(const RnnCall& call, int64_t cell, ThreadPool& pool);

  RnnMatrix input;
  RnnMatrix recurrent;
  RnnMatrix projection;
};

// Those of all the cells, for a constant buffer. Its layout follows from the shapes of the other
// inputs, so the first run packs them.
class ConstantMatrices {
 public:
  CellMatrices Of(const RnnCall& call, int64_t cell, ThreadPool& pool) const;

 private:
  struct Latest {
    std::mutex mutex;
    RnnLayout layout;
    std::vector<CellMatrices> cells;
  };

  std::unique_ptr<Latest> latest_ = std::make_unique<Latest>();
};

}  // namespace thaw::impl

#endif  // THAW_KERNELS_CUDNN_RNN_WEIGHTS_H_
