// thaw devices
#include <nlohmann/json.hpp>

#include "api/internal/open.h"
#include "core/bytes.h"
#include "tools/subcommand.h"
#include "tools/terminal.h"

namespace thaw::impl {
namespace {

class DevicesCommand final : public Subcommand {
 public:
  std::string name() const override { return "devices"; }
  std::string help() const override { return "List the GPUs, or say why there is none"; }

  std::vector<Flag> Flags() override {
    return {{"--gpus", &gpus_, "auto|none|cuda|sim:N", "As for run", false, CheckGpuChoice},
            {"--json", &json_, "", "Print JSON"}};
  }

  Status Run() override {
    const StatusOr<std::vector<GpuSummary>> found = ListGpus(gpus_);
    if (!found.ok() && gpus_ != "auto") return found.status();
    const std::vector<GpuSummary> gpus = found.value_or(std::vector<GpuSummary>());
    const std::string why_none(MessageOf(found.status()));
    json_ ? PrintAsJson(gpus, why_none) : PrintAsText(gpus, why_none);
    return OkStatus();
  }

 private:
  static void PrintAsJson(const std::vector<GpuSummary>& gpus, const std::string& why_none) {
    nlohmann::ordered_json report = {{"gpus", nlohmann::ordered_json::array()}};
    for (const GpuSummary& gpu : gpus) {
      report["gpus"].push_back({{"name", gpu.name},
                                {"model", gpu.model},
                                {"total_bytes", gpu.total_bytes},
                                {"free_bytes", gpu.free_bytes}});
    }
    if (!why_none.empty()) report["reason"] = why_none;
    PrintJson(report);
  }

  static void PrintAsText(const std::vector<GpuSummary>& gpus, const std::string& why_none) {
    PrintLine("CPU:0");
    for (const GpuSummary& gpu : gpus) {
      PrintLine(Cat(gpu.name, "  ", gpu.model, ", ", FormatBytes(gpu.free_bytes), " free of ",
                    FormatBytes(gpu.total_bytes)));
    }
    if (!why_none.empty()) PrintLine(why_none);
  }

  std::string gpus_ = "auto";
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Subcommand> MakeDevicesCommand() { return std::make_unique<DevicesCommand>(); }

}  // namespace thaw::impl
