#include "core/module_loader.h"

#include <dlfcn.h>

#include <filesystem>
#include <system_error>

namespace thaw::impl {
namespace {

namespace fs = std::filesystem;

fs::path OwnFolder() {
  Dl_info info{};
  std::error_code error;
  if (dladdr(reinterpret_cast<void*>(&OwnFolder), &info) != 0) {
    const fs::path binary = fs::canonical(info.dli_fname, error);
    if (!error) return binary.parent_path();
  }
  return fs::canonical("/proc/self/exe", error).parent_path();  // It was found through PATH.
}

// The path of a binary may be relative, so this is settled before the program can change folder.
const fs::path& own_folder = *new fs::path(OwnFolder());

}  // namespace

StatusOr<void*> LoadOwnModule(std::string_view file, const char* symbol) {
  const fs::path path = own_folder / file;
  std::error_code error;
  if (!fs::exists(path, error)) return NotFound("this build of thaw lacks ", path.string());
  void* module = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* address = module != nullptr ? dlsym(module, symbol) : nullptr;
  if (address == nullptr) return FailedPrecondition("cannot load ", dlerror());
  return address;
}

}  // namespace thaw::impl
