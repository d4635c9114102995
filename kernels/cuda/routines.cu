// The device code of every family.
#include "kernels/cuda/array/family.h"
#include "kernels/cuda/ctc/family.h"
#include "kernels/cuda/elementwise/family.h"
#include "kernels/cuda/image/family.h"
#include "kernels/cuda/launch/routine_table.h"
#include "kernels/cuda/nn/family.h"
#include "kernels/cuda/product/family.h"
#include "kernels/cuda/random/family.h"
#include "kernels/cuda/reduce/family.h"
#include "kernels/cuda/rnn/family.h"
#include "kernels/cuda/segment/family.h"
#include "kernels/cuda/state/family.h"

namespace thaw::impl::gpu {

void AddRoutines(RoutineTable& table) {
  AddArrayRoutines(table);
  AddCtcRoutines(table);
  AddElementwiseRoutines(table);
  AddImageRoutines(table);
  AddNnRoutines(table);
  AddProductRoutines(table);
  AddRandomRoutines(table);
  AddReduceRoutines(table);
  AddRnnRoutines(table);
  AddSegmentRoutines(table);
  AddStateRoutines(table);
}

}  // namespace thaw::impl::gpu
