#include "api/access.h"
#include "api/internal/plugin_loader.h"

namespace thaw {

void LoadPlugin(const std::string& path) { impl::ThrowIfError(impl::LoadPlugin(path)); }

void RegisterPlugin(const std::string& name, const ThawPlugin* plugin) {
  const std::string source = impl::Cat("plugin '", name, "'");
  impl::ThrowIfError(
      impl::WithContext(impl::RegisterPlugin(plugin, source), "cannot register the " + source));
}

}  // namespace thaw
