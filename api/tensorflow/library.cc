#include "api/tensorflow/library.h"

#include <dlfcn.h>

#include <mutex>
#include <set>

#include "api/internal/plugin_loader.h"
#include "api/tensorflow/boundary.h"
#include "api/tensorflow/entry_points.h"
#include "api/tensorflow/messages.h"
#include "tensorflow/c/c_api_experimental.h"

struct TF_Library {
  std::string op_list;
};

namespace thaw::impl::tf {
namespace {

struct Registrar {
  std::recursive_mutex mutex;  // Held while a library's initialisers call back.
  std::set<std::string> identities;
  std::vector<ExtensionKernel> early_kernels;
  std::string source = "the program";
  Status first_mistake;              // Of the library being loaded, which may ignore its statuses.
  std::map<void*, Status> outcomes;  // By library, as initialisers run only once.
};

Registrar& TheRegistrar() {
  static auto& registrar = *new Registrar;
  return registrar;
}

void Submit(Registrar& registrar, Extension extension, const std::string& identity) {
  extension.source = registrar.source;
  const Status added = AddExtension(std::move(extension));
  NoteMistake(added);
  ThrowIfFailed(added);
  registrar.identities.insert(identity);
}

Status LoadTensorFlowPlugin(const std::string& path, const std::string& source) {
  // A plugin asks for this library by any of its names, or just expects its symbols.
  for (const char* name :
       {"libtensorflow.so.2", "libtensorflow_framework.so.2", "libtensorflow_cc.so.2"}) {
    dlopen(name, RTLD_NOW | RTLD_NOLOAD | RTLD_GLOBAL);
  }
  Registrar& registrar = TheRegistrar();
  const std::lock_guard lock(registrar.mutex);
  const std::string outer = std::exchange(registrar.source, source);
  registrar.first_mistake = OkStatus();
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  const Status opened = library != nullptr ? OkStatus() : NotFound("cannot load ", dlerror());
  if (library != nullptr && !registrar.outcomes.contains(library)) {
    if (void* init = dlsym(library, "TF_InitKernel")) reinterpret_cast<void (*)()>(init)();
    registrar.outcomes[library] = registrar.first_mistake;
  }
  registrar.source = outer;
  return opened.ok() ? registrar.outcomes[library] : opened;
}

std::vector<std::string_view> PublicOps(const Registry& registry) {
  std::vector<std::string_view> names = registry.OpNames();
  std::erase_if(names, [](std::string_view name) { return name.starts_with('_'); });
  return names;
}

}  // namespace

void NoteMistake(const Status& mistake) {
  const std::lock_guard lock(TheRegistrar().mutex);
  TheRegistrar().first_mistake.Update(mistake);
}

void RegisterOp(ExtensionOp op, const std::string& identity) {
  Registrar& registrar = TheRegistrar();
  const std::lock_guard lock(registrar.mutex);
  if (registrar.identities.contains(identity)) return;
  Extension extension;
  std::erase_if(registrar.early_kernels, [&](const ExtensionKernel& kernel) {
    if (kernel.def.op == op.schema.name) extension.kernels.push_back(kernel);
    return kernel.def.op == op.schema.name;
  });
  extension.ops.push_back(std::move(op));
  Submit(registrar, std::move(extension), identity);
}

void RegisterKernel(KernelDef kernel, const std::string& identity) {
  Registrar& registrar = TheRegistrar();
  const std::lock_guard lock(registrar.mutex);
  if (registrar.identities.contains(identity)) return;
  if (ValueOf(CurrentRegistry())->FindOp(kernel.op) != nullptr)
    return Submit(registrar, {.kernels = {{std::move(kernel)}}}, identity);
  registrar.early_kernels.push_back({std::move(kernel)});
  registrar.identities.insert(identity);
}

}  // namespace thaw::impl::tf

TF_Library* TF_LoadLibrary(const char* path, TF_Status* status) {
  return Checked(status, [&] {
    SetTensorFlowPluginLoader(LoadTensorFlowPlugin);
    const auto before = ValueOf(CurrentRegistry());
    ThrowIfFailed(LoadPlugin(std::string(Text(path, "the path"))));
    const auto after = ValueOf(CurrentRegistry());
    std::vector<std::string_view> added = PublicOps(*after);
    std::erase_if(added, [&](std::string_view name) { return before->FindOp(name) != nullptr; });
    return new TF_Library{EncodeOpList(*after, added)};
  });
}

TF_Buffer TF_GetOpList(TF_Library* library) {
  return library ? TF_Buffer{library->op_list.data(), library->op_list.size()} : TF_Buffer{};
}

void TF_DeleteLibraryHandle(TF_Library* library) { delete library; }

TF_Library* TF_LoadPluggableDeviceLibrary(const char* path, TF_Status* status) {
  return TF_LoadLibrary(path, status);
}
void TF_DeletePluggableDeviceLibraryHandle(TF_Library* library) { delete library; }

TF_Buffer* TF_GetAllOpList(void) {
  return Checked(nullptr, [] {
    const auto registry = ValueOf(CurrentRegistry());
    return NewBuffer(EncodeOpList(*registry, PublicOps(*registry)));
  });
}

TF_Buffer* TF_GetAllRegisteredKernels(TF_Status* status) {
  return Checked(status, [] {
    const auto registry = ValueOf(CurrentRegistry());
    return NewBuffer(EncodeKernelList(*registry, PublicOps(*registry)));
  });
}

TF_Buffer* TF_GetRegisteredKernelsForOp(const char* name, TF_Status* status) {
  return Checked(status, [&] {
    const std::string_view op = Text(name, "the op");
    return NewBuffer(EncodeKernelList(*ValueOf(CurrentRegistry()), {&op, 1}));
  });
}
