// thaw plugin new
#include "tools/plugin_new.h"

#include <dlfcn.h>

#include <algorithm>
#include <filesystem>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "api/internal/extensions.h"
#include "core/io/file.h"
#include "graph/formats/load.h"
#include "tools/plugin_schema.h"
#include "tools/terminal.h"

namespace thaw::impl {
namespace {

constexpr const char* kProjectText = R"(cmake_minimum_required(VERSION 3.18)
project(@name@ LANGUAGES CXX)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

find_package(thaw REQUIRED)
thaw_add_plugin(@name@ SOURCES @name@.cc@gpu_sources@)
)";

constexpr const char* kWorkingOpText = R"code(// @op@ starts as y = scale * x * x. Make it yours.
#include <thaw/custom_op.h>

namespace {

using namespace thaw::plugin;

void Run(KernelContext& context) {
  const Tensor input = context.input(0);
  const float scale = context.attr<float>("scale");
  const float* x = input.data<float>();
  float* y = context.Allocate<float>(0, input.shape());
  context.ParallelFor(input.size(), /*cost=*/1, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) y[i] = scale * x[i] * x[i];
  });
}

void Gradient(GradientContext& g) {
  g.Set(0, 2 * g.attr<float>("scale") * g.input(0) * g.gradient(0));
}

}  // namespace

THAW_PLUGIN(registry) {
  registry.Op("@op@(x: T) -> (y: T)")
      .Attrs("T: {float32}; scale: float = 0.5")
      .Shape([](ShapeContext& context) { context.set_output(0, context.input(0)); })
      .Gradient(Gradient);
  registry.Kernel("@op@", Run);
}
)code";

constexpr const char* kGpuKernelText =
    R"code(// This file is compiled for thaw's simulated GPU and, where there is an nvcc, for CUDA.
#include <thaw/custom_op_gpu.h>

namespace {

using namespace thaw::plugin;

struct OneElement {
  THAW_HOST_DEVICE void operator()(int64_t i) const { y[i] = scale * x[i] * x[i]; }

  float scale;
  const float* x;
  float* y;
};

void Run(KernelContext& context) {
  const Tensor input = context.input(0);
  float* y = context.Allocate<float>(0, input.shape());
  ForEach(context, input.size(), OneElement{context.attr<float>("scale"), input.data<float>(), y});
}

}  // namespace

THAW_PLUGIN(registry) { registry.Kernel("@op@", Run).Device(kGpu).Replayable(); }
)code";

constexpr const char* kModelOpText =
    R"code(// @op@, as the node '@node@' uses it. A model does not record the names of an op's
// arguments, or outputs that nothing reads, so hold the schema against the op's own definition.
#include <thaw/custom_op.h>

namespace {

using namespace thaw::plugin;

// Check the inputs with context.Expect, and describe the outputs with context.set_output.
void Shapes(ShapeContext& /*context*/) {}

// Read context.input(0).data<float>(), and fill context.Allocate<float>(0, shape).
void Run(KernelContext& /*context*/) {
  throw Error("the kernel in @name@.cc is still to be written", THAW_UNIMPLEMENTED);
}

}  // namespace

THAW_PLUGIN(registry) {
  registry.Op("@signature@")
      .Attrs("@attrs@")
      .Shape(Shapes);
  registry.Kernel("@op@", Run);
}
)code";

Status CheckOpName(std::string_view name) {
  const auto is_allowed = [](char c) { return absl::ascii_isalnum(c) || c == '_' || c == '>'; };
  THAW_REQUIRE(!name.empty() && absl::ascii_isalpha(name[0]) && name.back() != '>' &&
                   std::ranges::all_of(name, is_allowed),
               "'", name, "' cannot name an op: use letters and digits, as in MyOp");
  return OkStatus();
}

// "Addons>GeluV2" gives "addons_gelu_v2".
std::string SnakeCase(std::string_view op) {
  std::string name;
  for (size_t i = 0; i < op.size(); ++i) {
    const bool follows_word = i > 0 && absl::ascii_isalnum(op[i - 1]);
    const bool starts_word =
        absl::ascii_isupper(op[i]) && follows_word &&
        (!absl::ascii_isupper(op[i - 1]) || (i + 1 < op.size() && absl::ascii_islower(op[i + 1])));
    if (starts_word) name += '_';
    name += op[i] == '>' ? '_' : absl::ascii_tolower(op[i]);
  }
  return name;
}

// The CMake flag that leads to the package beside this library: installed, or in a build folder.
std::string PackageFlag() {
  namespace fs = std::filesystem;
  Dl_info self{};
  std::error_code error;
  if (dladdr(reinterpret_cast<void*>(&PackageFlag), &self) == 0) return "";
  const fs::path own = fs::canonical(self.dli_fname, error).parent_path();
  for (const fs::path& folder : {own, own / "lib", own.parent_path() / "installed/lib",
                                 own.parent_path() / "installed/lib64"}) {
    const fs::path package = folder / "cmake/thaw";
    if (fs::exists(package / "thawConfig.cmake", error)) return " -Dthaw_DIR=" + package.string();
  }
  return "";
}

class PluginNewCommand final : public Subcommand {
 public:
  std::string name() const override { return "new"; }
  std::string help() const override { return "Write the project of a new op"; }

  std::vector<Flag> Flags() override {
    return {{"NAME", &op_, "", "The op's name, such as MyOp", true, CheckOpName},
            {"--model", &model_, "MODEL", "Take the schema from this model's nodes of that op"},
            {"--out", &folder_, "FOLDER", "Default: the name in lower case, my_op"}};
  }

  Status Run() override {
    const std::string name = SnakeCase(op_);
    if (folder_.empty()) folder_ = name;
    THAW_ASSIGN_OR_RETURN(const auto registry, CurrentRegistry());
    if (registry->FindOp(op_) != nullptr) return AlreadyExists("thaw has an op ", op_, " already");

    std::map<std::string, const char*> files = {{"CMakeLists.txt", kProjectText}};
    GuessedSchema schema;
    if (model_.empty()) {
      files[name + ".cc"] = kWorkingOpText;
      files[name + "_gpu.cu"] = kGpuKernelText;
    } else {
      THAW_ASSIGN_OR_RETURN(const Model model, LoadModel(model_, std::nullopt));
      THAW_ASSIGN_OR_RETURN(schema, GuessSchema(model, *registry, op_));
      files[name + ".cc"] = kModelOpText;
    }
    THAW_RETURN_IF_ERROR(MakeFolder());
    for (const auto& [file, text] : files) {
      const std::string filled = absl::StrReplaceAll(
          text, {{"@name@", name},
                 {"@op@", op_},
                 {"@gpu_sources@", model_.empty() ? Cat(" GPU_SOURCES ", name, "_gpu.cu") : ""},
                 {"@node@", Harmless(schema.node)},
                 {"@signature@", Harmless(schema.signature)},
                 {"@attrs@", Harmless(schema.attrs)}});
      THAW_RETURN_IF_ERROR(WriteFileAtomically(Cat(folder_, "/", file), filled));
      PrintLine(Cat("wrote ", folder_, "/", file));
    }
    PrintLine("To build and test it:");
    PrintLine(Cat("  cmake -S ", folder_, " -B ", folder_, "/build", PackageFlag()));
    PrintLine(Cat("  cmake --build ", folder_, "/build"));
    PrintLine(Cat("  thaw plugin check ", folder_, "/build/lib", name, ".so",
                  model_.empty() ? "" : " --model " + model_));
    return OkStatus();
  }

 private:
  // Names from a stranger's model must not break out of a comment or a string literal.
  static std::string Harmless(std::string text) {
    const auto could_escape = [](char c) {
      return !absl::ascii_isprint(c) || c == '"' || c == '\\';
    };
    std::ranges::replace_if(text, could_escape, '_');
    return text;
  }

  Status MakeFolder() const {
    namespace fs = std::filesystem;
    std::error_code error;
    if (fs::exists(folder_, error) && !(fs::is_directory(folder_) && fs::is_empty(folder_))) {
      return AlreadyExists("'", folder_,
                           "' exists and is no empty folder; name another with --out");
    }
    fs::create_directories(folder_, error);
    errno = error.value();
    return error ? SystemError("create", folder_) : OkStatus();
  }

  std::string op_;
  std::string model_;
  std::string folder_;
};

}  // namespace

std::unique_ptr<Subcommand> MakePluginNewCommand() { return std::make_unique<PluginNewCommand>(); }

}  // namespace thaw::impl
