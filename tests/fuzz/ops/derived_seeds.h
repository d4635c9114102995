// Seeds for the ops that only gradients and passes add. A file can name them too, with any inputs.
#ifndef THAW_TESTS_FUZZ_OPS_DERIVED_SEEDS_H_
#define THAW_TESTS_FUZZ_OPS_DERIVED_SEEDS_H_

#include "tests/fuzz/ops/program.h"

namespace thaw::impl::fuzz {

// Runs each seed in sessions, and returns some calls of each op that ran but that no seed has.
std::vector<Program> DeriveSeeds(const std::vector<Program>& seeds);

}  // namespace thaw::impl::fuzz

#endif  // THAW_TESTS_FUZZ_OPS_DERIVED_SEEDS_H_
