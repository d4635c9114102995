// The ops and kernels that a process adds to thaw's own. Every way to add one ends here.
//
// A registry never changes: adding an extension makes a new one. A session asks for the latest
// whenever it compiles a request, so an open session can use ops that come later, while the
// requests that it has compiled keep their kernels.
#ifndef THAW_API_INTERNAL_EXTENSIONS_H_
#define THAW_API_INTERNAL_EXTENSIONS_H_

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/registry.h"

namespace thaw::impl {

// Code for one of these cannot run on the other, so each has its own registry.
enum class GpuKind { kCuda, kSimulated };

struct ExtensionOp {
  OpSchema schema;  // Its name, arguments, attributes and traits; see core/signature.h.
  // Optional. It also runs before each run of a kernel, which may so rely on its checks.
  std::function<Status(ShapeContext&)> shape;
};

// For an op that has none, of this extension or not.
struct ExtensionGradient {
  std::string op;
  std::function<Status(GradientContext&)> function;
};

// It runs behind the guard of api/internal/kernel_guard.h, and so may throw anything.
struct ExtensionKernel {
  // A type attribute without a constraint may be what the schema allows, and a dtype that the
  // schema lacks is added to it. Two kernels that fit one node must differ in priority.
  KernelDef def;
  GpuKind gpu = GpuKind::kCuda;  // Where the device is kGpu.
  // It does the same for the same inputs, and on a GPU does nothing but queue work.
  bool is_replayable = false;
};

struct Extension {
  std::string source;  // For messages: "plugin libfoo.so".
  // Takes the place of an earlier extension with the same source, as when a notebook's cell is
  // run again.
  bool replaces_namesake = false;
  std::vector<ExtensionOp> ops;
  std::vector<ExtensionGradient> gradients;
  std::vector<ExtensionKernel> kernels;
  // An op, and inputs for it; see tools/plugin_trial.h.
  std::vector<std::pair<std::string, std::string>> examples;
};

// Adds all of it, or nothing. Safe from several threads.
Status AddExtension(Extension extension);

std::vector<std::shared_ptr<const Extension>> ExtensionsFrom(std::string_view source);

// Every op that thaw has. Built on first use.
StatusOr<std::shared_ptr<const Registry>> BuiltinRegistry();

// Those, and the extensions so far.
StatusOr<std::shared_ptr<const Registry>> CurrentRegistry(GpuKind gpu = GpuKind::kCuda);

}  // namespace thaw::impl

#endif  // THAW_API_INTERNAL_EXTENSIONS_H_
