// How a backward op on any device knows that a reserve space is its own.
#ifndef THAW_KERNELS_CUDNN_RNN_RESERVE_ORIGIN_H_
#define THAW_KERNELS_CUDNN_RNN_RESERVE_ORIGIN_H_

#include <cstdint>

#include "kernels/cudnn_rnn/call.h"

namespace thaw::impl {

// One hexadecimal digit in each element, which every float type holds exactly.
inline constexpr int64_t kFingerprintDigits = 16;
// Of the input. A prime, so that they fall in different columns.
inline constexpr int64_t kFingerprintSamples = 61;

uint64_t MixInto(uint64_t fingerprint, int64_t value);
// Covers the sizes and the lengths.
uint64_t FingerprintOfSizes(const RnnSetup& setup);

// A GPU's reserve space holds other things than the CPU's. It starts with this number, which no
// digit is.
inline double ReserveMarkOfGpu(int index) { return -1.0 - index; }

// Refuses a reserve space that is empty, was made on another device than `gpu` (null for the CPU)
// or has not `size` elements. It waits for one that is on a GPU.
Status CheckReserveOrigin(const Tensor& reserve, const Device* gpu, int64_t size);
// For one that passes that check, but has another fingerprint.
Status ForeignReserve();

}  // namespace thaw::impl

#endif  // THAW_KERNELS_CUDNN_RNN_RESERVE_ORIGIN_H_
