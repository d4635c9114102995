#ifndef THAW_TOOLS_PLUGIN_NEW_H_
#define THAW_TOOLS_PLUGIN_NEW_H_

#include "tools/subcommand.h"

namespace thaw::impl {

std::unique_ptr<Subcommand> MakePluginNewCommand();

}  // namespace thaw::impl

#endif  // THAW_TOOLS_PLUGIN_NEW_H_
