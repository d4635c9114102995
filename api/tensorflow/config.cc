#include "api/tensorflow/config.h"

#include <unistd.h>

#include <cstdlib>

#include "absl/strings/str_split.h"
#include "api/internal/open.h"
#include "api/tensorflow/entry_points.h"
#include "graph/pin.h"

struct TF_DeviceList {
  struct Entry {
    std::string name;
    std::string type;
    int64_t bytes;
  };
  std::vector<Entry> entries;
};

namespace thaw::impl::tf {
namespace {

std::string Environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::vector<std::string> Pieces(const std::string& text, char separator) {
  return absl::StrSplit(text, separator, absl::SkipWhitespace());
}

std::vector<GpuSummary> GpusAtHand(const std::string& gpus) {
  return ListGpus(gpus).value_or(std::vector<GpuSummary>());
}

// The config narrows what "auto", and so THAW_GPUS, would give.
std::string ChooseGpus(const Config& config) {
  if (config.most_gpus == 0) return "none";
  const std::vector<std::string> visible = Pieces(config.visible_gpus, ',');
  if (!config.most_gpus && visible.empty() && !(config.memory_fraction > 0)) return "auto";
  const std::vector<GpuSummary> gpus = GpusAtHand("auto");
  if (gpus.empty()) return "auto";

  Require(visible.size() <= gpus.size(), "visible_device_list is '", config.visible_gpus,
          "', but there are only ", Count(std::ssize(gpus), "GPU"));
  for (size_t i = 0; i < visible.size(); ++i) {
    if (Trim(visible[i]) == Cat(i)) continue;
    Throw(Unimplemented("visible_device_list is '", config.visible_gpus,
                        "', but thaw takes only '0', '0,1' and so on; choose other GPUs with "
                        "CUDA_VISIBLE_DEVICES"));
  }
  const int count = static_cast<int>(visible.empty() ? gpus.size() : visible.size());
  std::vector<std::string> parts = Pieces(Environment("THAW_GPUS"), ',');
  if (parts.empty()) parts.emplace_back();
  parts[0] = Cat(Trim(parts[0]).starts_with("sim") ? "sim:" : "cuda:",
                 std::min(count, config.most_gpus.value_or(count)));
  if (config.memory_fraction > 0 && config.memory_fraction < 1) {
    parts.push_back(
        Cat("memory=", static_cast<int64_t>(config.memory_fraction * gpus[0].total_bytes)));
  }
  return Join(parts, ",");
}

const TF_DeviceList::Entry& EntryAt(const TF_DeviceList* list, int index) {
  Require(index >= 0 && index < TF_DeviceListCount(list), "the list has no device numbered ",
          index);
  return list->entries[index];
}

}  // namespace

void RequireHost(const char* device) {
  if (device == nullptr || *device == '\0') return;
  const std::optional<DevicePin> pin =
      DevicePin::Parse(*device == '/' ? device : Cat("/device:", device));
  Require(pin.has_value(), "'", device, "' is not the name of a device");
  if (!pin->Matches({std::string(kCpu), 0}))
    Throw(Unimplemented("thaw runs single ops only on CPU:0, not on '", device, "'"));
}

SessionOptions ToSessionOptions(const Config& config) {
  ThrowIfFailed(CheckThreadCount(config.threads));
  return {.threads = config.threads,
          .gpus = ChooseGpus(config),
          .strict_placement = !config.allows_soft_placement,
          .timeout = config.timeout,
          .allowed_paths = Pieces(Environment("THAW_ALLOWED_PATHS"), ':')};
}

Status WithPathHint(Status error) {
  if (error.code() != StatusCode::kPermissionDenied) return error;
  return PermissionDenied(MessageOf(error),
                          ". To let a loaded model use a folder, list it in the environment "
                          "variable THAW_ALLOWED_PATHS");
}

TF_DeviceList* NewDeviceList(const std::string& gpus) {
  TF_DeviceList list;
  list.entries.push_back(
      {std::string(kHostName), "CPU", sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)});
  for (const GpuSummary& gpu : GpusAtHand(gpus))
    list.entries.push_back(
        {Cat(kHostName.substr(0, kHostName.find(kCpu)), gpu.name), "GPU", gpu.total_bytes});
  return new TF_DeviceList(std::move(list));
}

}  // namespace thaw::impl::tf

TF_SessionOptions* TF_NewSessionOptions(void) { return new TF_SessionOptions; }
void TF_DeleteSessionOptions(TF_SessionOptions* options) { delete options; }

void TF_SetTarget(TF_SessionOptions* options, const char* target) {
  if (options && target) options->target = target;
}

void TF_SetConfig(TF_SessionOptions* options, const void* proto, size_t length, TF_Status* status) {
  Report(status,
         [&] { Deref(options, "the options").config = DecodeConfig(Bytes(proto, length)); });
}

void TF_DeleteDeviceList(TF_DeviceList* list) { delete list; }
int TF_DeviceListCount(const TF_DeviceList* list) { return list ? list->entries.size() : 0; }

const char* TF_DeviceListName(const TF_DeviceList* list, int index, TF_Status* status) {
  return Checked(status, [&] { return EntryAt(list, index).name.c_str(); });
}

const char* TF_DeviceListType(const TF_DeviceList* list, int index, TF_Status* status) {
  return Checked(status, [&] { return EntryAt(list, index).type.c_str(); });
}

int64_t TF_DeviceListMemoryBytes(const TF_DeviceList* list, int index, TF_Status* status) {
  return Checked(
      status, [&] { return EntryAt(list, index).bytes; }, -1);
}

uint64_t TF_DeviceListIncarnation(const TF_DeviceList* list, int index, TF_Status* status) {
  return Checked(status, [&] { return std::hash<std::string>()(EntryAt(list, index).name); });
}
