#include "api/internal/plugin_loader.h"

#include <cxxabi.h>
#include <dlfcn.h>

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <map>
#include <mutex>

#include "api/include/thaw/plugin.h"
#include "api/internal/elf_symbols.h"
#include "api/internal/kernel_guard.h"
#include "core/io/file.h"

namespace thaw::impl {
namespace {

constexpr const char* kEntryPoint = "ThawGetPlugin";

std::atomic<TensorFlowPluginLoader> tensorflow_loader = nullptr;

std::string Demangled(std::string_view symbol) {
  const std::string mangled(symbol);
  const std::unique_ptr<char, void (*)(void*)> text(
      abi::__cxa_demangle(mangled.c_str(), nullptr, nullptr, nullptr), std::free);
  const std::string name = text != nullptr ? text.get() : mangled;
  return name.substr(0, name.find('('));
}

Status RefuseTensorFlowCxx(const ElfSymbols& symbols) {
  const auto found = std::ranges::find_if(symbols.needed, [](std::string_view name) {
    return name.starts_with("_Z") && name.find("10tensorflow") != std::string_view::npos;
  });
  if (found == symbols.needed.end()) return OkStatus();
  return Unimplemented("it is built on TensorFlow's C++ ABI (it needs ", Demangled(*found),
                       "), which only that TensorFlow provides. Its ops must be ported: see "
                       "\"Porting an op from TensorFlow\" in docs/custom-kernels.md");
}

bool UsesTensorFlowCApi(const ElfSymbols& symbols) {
  return symbols.defined.contains("TF_InitKernel") ||
         symbols.needed.contains("TF_RegisterKernelBuilder") ||
         symbols.needed.contains("TF_RegisterOpDefinition");
}

Status NoPlugin() {
  return InvalidArgument("it is a shared library, but no plugin: it does not export ", kEntryPoint,
                         ", which THAW_PLUGIN in thaw/custom_op.h defines");
}

Status OpenThawPlugin(const std::string& path, const std::string& source) {
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) return FailedPrecondition(dlerror());
  const auto entry = reinterpret_cast<decltype(&ThawGetPlugin)>(dlsym(library, kEntryPoint));
  Status status = entry == nullptr
                      ? NoPlugin()
                      : CallForeign(kEntryPoint, [&] { return RegisterPlugin(entry(), source); });
  // Nothing points into it, and a mended file may take its place.
  if (!status.ok()) dlclose(library);
  return status;
}

Status OpenAnyPlugin(const std::string& path, const std::string& source) {
  THAW_ASSIGN_OR_RETURN(const FileBytes file, FileBytes::Open(path));
  THAW_ASSIGN_OR_RETURN(const ElfSymbols symbols, ReadElfSymbols(file.view()));
  if (symbols.defined.contains(kEntryPoint) || !symbols.has_table) {
    return OpenThawPlugin(path, source);
  }
  THAW_RETURN_IF_ERROR(RefuseTensorFlowCxx(symbols));
  if (!UsesTensorFlowCApi(symbols)) return NoPlugin();
  if (const TensorFlowPluginLoader load = tensorflow_loader) return load(path, source);
  return Unimplemented(
      "it is written against TensorFlow's kernels.h, whose functions only libtensorflow has. Load "
      "it with TF_LoadLibrary (docs/tensorflow-c-api.md), or port it to thaw/custom_op.h "
      "(docs/custom-kernels.md)");
}

}  // namespace

StatusOr<std::string> LoadPluginSource(const std::string& path) {
  namespace fs = std::filesystem;
  // Recursive, as one plugin may load another.
  static auto& mutex = *new std::recursive_mutex;
  static auto& sources = *new std::map<fs::path, std::string>;

  std::error_code error;
  const fs::path whole = fs::canonical(path, error);
  errno = error.value();
  if (error) return SystemError("load the plugin", path);
  const std::lock_guard lock(mutex);
  for (const auto& [loaded, source] : sources) {
    if (loaded == whole || fs::equivalent(loaded, whole, error)) return source;
  }
  const std::string source = Cat("plugin ", whole.string());
  THAW_RETURN_IF_ERROR(WithContext(Catching([&] { return OpenAnyPlugin(whole, source); }),
                                   Cat("cannot load the plugin '", path, "'")));
  return sources[whole] = source;
}

Status LoadPlugin(const std::string& path) { return LoadPluginSource(path).status(); }

void SetTensorFlowPluginLoader(TensorFlowPluginLoader loader) { tensorflow_loader = loader; }

}  // namespace thaw::impl
