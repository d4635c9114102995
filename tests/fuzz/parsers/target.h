// What the fuzz targets of the parsers share. Each defines FuzzParser, for which any error is fine.
#ifndef THAW_TESTS_FUZZ_PARSERS_TARGET_H_
#define THAW_TESTS_FUZZ_PARSERS_TARGET_H_

#include <string_view>

#include "core/tensor.h"

namespace thaw::impl {

void FuzzParser(std::string_view bytes);

// Aborts unless `holds`.
void Demand(bool holds, std::string_view property);
// Aborts for INTERNAL, which stands for an exception that no code expected.
void DemandNoInternalError(const Status& status);
// In dtype, shape and every bit.
bool AreIdentical(const Tensor& a, const Tensor& b);

}  // namespace thaw::impl

#endif  // THAW_TESTS_FUZZ_PARSERS_TARGET_H_
