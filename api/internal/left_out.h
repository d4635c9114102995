// The ops that thaw has, but this build or this process goes without.
#ifndef THAW_API_INTERNAL_LEFT_OUT_H_
#define THAW_API_INTERNAL_LEFT_OUT_H_

#include <set>
#include <string>

#include "core/registry.h"

namespace thaw::impl {

// The built-in ops: all, or those that THAW_ONLY_OPS lists to rehearse a small build.
const Registry& KeptOps();

const std::set<std::string>& LeftOutOps();

}  // namespace thaw::impl

#endif  // THAW_API_INTERNAL_LEFT_OUT_H_
