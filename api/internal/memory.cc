#include "api/internal/memory.h"

#include "api/internal/exchange.h"
#include "api/internal/idle_device.h"
#include "api/internal/open.h"
#include "kernels/cuda/device/shared_factory.h"
#include "runtime/memory/measure.h"
#include "runtime/memory/training_check.h"

namespace thaw::impl {
namespace {

MemoryHost MemoryHostFor(const Machine& machine, SessionOptions options) {
  MemoryHost host{machine.registry, {}, std::move(options), MakeIdleDevice, gpu::IsSameAsCpu};
  for (const auto& device : machine.devices) {
    if (device->memory() != nullptr) host.gpus.push_back(device->name());
  }
  return host;
}

}  // namespace

StatusOr<MemoryReport> ForecastMemory(std::shared_ptr<const Model> model,
                                      const MemoryQuestion& question, SessionOptions options) {
  THAW_RETURN_IF_ERROR(CheckThreadCount(options.threads));
  return Catching([&]() -> StatusOr<MemoryReport> {
    THAW_ASSIGN_OR_RETURN(Machine machine, OpenMachine(options));
    const MemoryHost host = MemoryHostFor(machine, options);
    THAW_ASSIGN_OR_RETURN(const auto inquiry,
                          MemoryInquiry::Open(std::move(model), question, host, ConvertFeed));
    const auto fits = [&](const MemoryForecast& forecast) {
      return !question.limit || FitsLimit(forecast, *question.limit);
    };
    THAW_ASSIGN_OR_RETURN(MemoryReport report, inquiry->Answer(fits));
    report.limit = question.limit;
    if (question.limit && report.largest.empty()) report.largest = inquiry->FindLargest(fits);
    if (!question.measures) return report;
    if (const int64_t peak = report.forecast.devices.back().peak_bytes; peak > HostMemoryLimit())
      return ResourceExhausted("cannot measure: the run would need ", peak, " bytes on the host");
    THAW_RETURN_IF_ERROR(
        WithContext(MeasureMemory(*inquiry, host, std::move(machine.devices), report.forecast),
                    "cannot measure, with made-up values for the feeds that have none"));
    return report;
  });
}

Status CheckTrainingMemory(const Model& model, const TrainingOptions& training,
                           const NamedTensors& batch, SessionOptions options,
                           const TrainingConsole& console) {
  MemoryHost host;
  {
    THAW_ASSIGN_OR_RETURN(const Machine machine, OpenMachine(options));
    host = MemoryHostFor(machine, options);
  }
  std::vector<int64_t> limits;
  if (!host.gpus.empty()) {
    for (const GpuSummary& gpu : ListGpus(options.gpus).value_or(std::vector<GpuSummary>()))
      limits.push_back(gpu.free_bytes);
  }
  if (limits.size() != host.gpus.size()) return OkStatus();
  limits.push_back(HostMemoryLimit());

  MemoryQuestion question{.training = training};
  for (const auto& [name, array] : batch) question.feeds.push_back({.name = name, .value = array});
  const std::shared_ptr<const Model> borrowed(std::shared_ptr<const Model>(), &model);
  const auto inquiry = MemoryInquiry::Open(borrowed, question, host, ConvertFeed);
  return inquiry.ok() ? CheckBatchFits(**inquiry, limits, console) : OkStatus();
}

}  // namespace thaw::impl
