// Changes a program a little at a time. Most changes keep sizes that were equal so, and every
// change keeps to the ops' schemas, so that a kernel's checks let most programs through.
#ifndef THAW_TESTS_FUZZ_OPS_EDITOR_H_
#define THAW_TESTS_FUZZ_OPS_EDITOR_H_

#include "tests/fuzz/ops/choices.h"
#include "tests/fuzz/ops/program.h"

namespace thaw::impl::fuzz {

// The ops that a file can name, but for those that call functions.
std::vector<const OpSchema*> OpsToFuzz(const Registry& registry);

// An empty program gains one of `ops`. A change that cannot be made leaves the program as it was.
void Edit(Program& program, Choices& choices, std::span<const OpSchema* const> ops);

}  // namespace thaw::impl::fuzz

#endif  // THAW_TESTS_FUZZ_OPS_EDITOR_H_
