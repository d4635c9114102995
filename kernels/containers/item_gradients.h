// The gradients of ops that write or read the items of a container.
//
// The gradient of a list, an optional or a TensorArray's flow maps indices to tensors; see
// kernels/autodiff. A read adds to that map, and a write takes out of it. The map may have items
// beyond the end of its list, which the gradient of an op that shortens a list must drop.
// No backward op takes the container itself: keeping it would make each later change a copy.
#ifndef THAW_KERNELS_CONTAINERS_ITEM_GRADIENTS_H_
#define THAW_KERNELS_CONTAINERS_ITEM_GRADIENTS_H_

#include <cstdint>
#include <vector>

#include "core/gradient.h"

namespace thaw::impl {

// How a tensor becomes items.
enum class Cut : uint8_t {
  kWhole,   // It is the item at an index.
  kRows,    // Each row is the item at one of a vector of indices.
  kPieces,  // Item i is the next run of rows, as long as element i of a vector of lengths.
};

// Stands for the position of an input that the op lacks: the container that it makes itself,
// or the indices of an op that takes all the rows in order.
inline constexpr int kNoInput = -1;

// Whether gradients flow through items of that dtype.
bool HasItemGradients(DType dtype);

// The gradient of a container from which a tensor with that `gradient` was read.
Term GradientOfItems(Cut cut, Term where, Term gradient);
// Takes the gradient of a tensor shaped `like` out of that of a container. Returns the rest, and
// it.
std::vector<Term> TakeGradient(Cut cut, Term items, Term where, Term like);
// Without the items from `length` on.
Term TruncatedGradient(Term items, Term length);

// For an op that keeps as many items of input 0 as input 1 says.
Status TruncationGradient(GradientContext& context);

// For an op whose output 0 is the container, with the input `value` written at `where`.
void SetWriteGradients(GradientContext& context, Cut cut, int container, Term where, int value);
// Input `index`, or for kNoInput the number of each row of `tensor`.
Term PlacesOfRows(GradientContext& context, int index, Term tensor);

template <Cut kCut, int kContainer, int kWhere, int kValue>
Status WriteGradient(GradientContext& context) {
  SetWriteGradients(context, kCut, kContainer, PlacesOfRows(context, kWhere, context.input(kValue)),
                    kValue);
  return OkStatus();
}

// Output 0 is what was read. Pieces have their lengths in output 1.
Status SetReadGradient(GradientContext& context, Cut cut, int container, int where);

template <Cut kCut, int kContainer, int kWhere = kNoInput>
Status ReadGradient(GradientContext& context) {
  return SetReadGradient(context, kCut, kContainer, kWhere);
}

}  // namespace thaw::impl

#endif  // THAW_KERNELS_CONTAINERS_ITEM_GRADIENTS_H_
