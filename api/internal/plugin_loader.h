// Loads the shared libraries that add ops.
#ifndef THAW_API_INTERNAL_PLUGIN_LOADER_H_
#define THAW_API_INTERNAL_PLUGIN_LOADER_H_

#include <string>

#include "core/status.h"

struct ThawPlugin;

namespace thaw::impl {

// Tells the kind of library from its symbols, before any of its code runs. It stays loaded, and
// loading it again does nothing.
Status LoadPlugin(const std::string& path);
// Likewise, and returns the source that the library's extensions have.
StatusOr<std::string> LoadPluginSource(const std::string& path);

// For a plugin whose code is in the process already.
Status RegisterPlugin(const ThawPlugin* plugin, const std::string& source);

// For a library written against TensorFlow's kernels.h and ops.h: one that defines TF_InitKernel
// or calls TF_RegisterKernelBuilder or TF_RegisterOpDefinition. The loader is given an absolute
// path, opens the library itself, and passes `source` on to AddExtension.
using TensorFlowPluginLoader = Status (*)(const std::string& path, const std::string& source);
void SetTensorFlowPluginLoader(TensorFlowPluginLoader loader);

}  // namespace thaw::impl

#endif  // THAW_API_INTERNAL_PLUGIN_LOADER_H_
