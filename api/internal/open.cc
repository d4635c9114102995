#include "api/internal/open.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "api/internal/left_out.h"
#include "api/internal/watchers.h"
#include "core/memory_guard.h"
#include "graph/autodiff/gradients.h"
#include "kernels/cuda/device/gpu.h"
#include "kernels/cuda/device/open.h"
#include "runtime/restore.h"
#include "runtime/stop_check.h"

namespace thaw::impl {
namespace {

StatusOr<std::shared_ptr<const Registry>> WithoutGpuKernels(
    std::shared_ptr<const Registry> registry, const std::vector<std::string>& ops) {
  if (ops.empty()) return registry;
  auto fewer = std::make_shared<Registry>(*registry);
  for (const std::string& op : ops) {
    THAW_REQUIRE(fewer->FindOp(op) != nullptr, "gpus: there is no op '", op, "' to do without.",
                 DidYouMean(op, fewer->OpNames()));
    fewer->RemoveKernels(op, kGpu);
  }
  return fewer;
}

}  // namespace

Status CheckGpuChoice(std::string_view gpus) { return gpu::ParseGpuChoice(gpus).status(); }

StatusOr<std::vector<GpuSummary>> ListGpus(std::string_view gpus) {
  THAW_ASSIGN_OR_RETURN(gpu::GpuChoice choice, gpu::ResolveGpuChoice(gpus));
  if (choice.kind == gpu::GpuChoice::Kind::kAuto) choice.kind = gpu::GpuChoice::Kind::kCuda;
  ThreadPool pool(1);
  THAW_ASSIGN_OR_RETURN(const auto devices, gpu::OpenGpus(choice, pool));
  std::vector<GpuSummary> summaries;
  for (const auto& device : devices) {
    gpu::DeviceFacts facts;
    THAW_RETURN_IF_ERROR(gpu::ToStatus(static_cast<gpu::Gpu&>(*device).driver().Describe(&facts)));
    const auto capped = [&](size_t bytes) {
      return std::min<int64_t>(bytes, choice.memory_cap.value_or(bytes));
    };
    summaries.push_back({ToString(device->name()), facts.model, capped(facts.total_bytes),
                         capped(facts.free_bytes)});
  }
  return summaries;
}

Status CheckThreadCount(int threads) {
  constexpr int kMostThreads = 1024;  // More is a slip, and could exhaust the process.
  THAW_REQUIRE(threads >= 0 && threads <= kMostThreads, "threads must be 1 to ", kMostThreads,
               ", or 0 for one on each core, not ", threads);
  return OkStatus();
}

StatusOr<Machine> OpenMachine(SessionOptions& options) {
  THAW_RETURN_IF_ERROR(ApplyLimitSettings());
  THAW_ASSIGN_OR_RETURN(gpu::GpuChoice choice, gpu::ResolveGpuChoice(options.gpus));
  choice.only = options.only_gpu;
  const GpuKind kind =
      choice.kind == gpu::GpuChoice::Kind::kSimulated ? GpuKind::kSimulated : GpuKind::kCuda;
  THAW_ASSIGN_OR_RETURN(const auto whole, CurrentRegistry(kind));
  THAW_ASSIGN_OR_RETURN(auto registry, WithoutGpuKernels(whole, choice.without));
  options.newer_registry =
      [kind, seen = whole,
       without = choice.without]() mutable -> StatusOr<std::shared_ptr<const Registry>> {
    THAW_ASSIGN_OR_RETURN(const auto latest, CurrentRegistry(kind));
    if (latest == std::exchange(seen, latest)) return nullptr;
    return WithoutGpuKernels(latest, without);
  };
  options.left_out = LeftOutOps();
  options.weigh_copies = choice.weighs_copies;
  std::unique_ptr<Device> host = MakeCpuDevice(options.threads);
  THAW_ASSIGN_OR_RETURN(auto devices, gpu::OpenGpus(choice, host->pool()));
  devices.push_back(std::move(host));
  return Machine{std::move(registry), std::move(devices)};
}

StatusOr<std::unique_ptr<Session>> OpenSession(std::shared_ptr<const SharedModel> model,
                                               SessionOptions options) {
  THAW_RETURN_IF_ERROR(CheckThreadCount(options.threads));
  THAW_RETURN_IF_ERROR(CheckTimeout(options.timeout));
  const char* check_shapes = std::getenv("THAW_CHECK_SHAPES");
  if (check_shapes != nullptr && std::string_view(check_shapes) == "1") options.check_shapes = true;
  THAW_REQUIRE(!options.check_numerics || !options.compare_devices,
               "a session can check numerics or compare devices, but not both");
  if (options.check_numerics) options.optimize = false;

  return Catching([&]() -> StatusOr<std::unique_ptr<Session>> {
    THAW_ASSIGN_OR_RETURN(Machine machine, OpenMachine(options));
    if (options.compare_devices) {
      if (machine.devices.size() == 1)
        return FailedPrecondition("there is no GPU to compare with the CPU; see 'thaw devices'");
      options.weigh_copies = false;  // Small inputs must reach the same kernels as large ones.
    }
    auto session = std::make_unique<Session>(std::move(model), std::move(machine.registry),
                                             std::move(options), std::move(machine.devices));
    THAW_RETURN_IF_ERROR(StartSession(*session));
    THAW_RETURN_IF_ERROR(StartWatchers(*session));
    return session;
  });
}

StatusOr<std::unique_ptr<Session>> OpenSession(std::shared_ptr<const Model> model,
                                               SessionOptions options) {
  return OpenSession(std::make_shared<const SharedModel>(std::move(model)), std::move(options));
}

StatusOr<std::vector<std::string>> AddDenseGradients(SharedModel& model,
                                                     const std::vector<std::string>& ys,
                                                     const std::vector<std::string>& xs) {
  THAW_ASSIGN_OR_RETURN(const auto registry, CurrentRegistry());
  THAW_ASSIGN_OR_RETURN(const auto gradients, model.Grow([&](GraphDef& graph) {
    return AddGradients(graph, *registry, ys, xs, GradientForm::kDense);
  }));
  std::vector<std::string> names;
  names.reserve(gradients.size());
  for (const auto& gradient : gradients) names.push_back(gradient ? gradient->values : "");
  return names;
}

}  // namespace thaw::impl
