#include "runtime/memory/measure.h"

#include <map>
#include <mutex>

#include "core/memory_meter.h"
#include "runtime/executor.h"
#include "runtime/plan_of.h"
#include "runtime/restore.h"
#include "runtime/restore_match.h"
#include "runtime/restore_nodes.h"

namespace thaw::impl {
namespace {

// The constants that a plan reads where the model has them, which no allocator gave it.
int64_t BytesReadInPlace(const GraphDef& graph, const Plan& plan) {
  std::map<const void*, int64_t> read;
  for (const auto& [slot, value] : plan.constants) {
    if (value.device() == nullptr && kPlain.contains(value.dtype())) read[value.data<void>()] = 0;
  }
  const auto add = [&](const std::vector<NodeDef>& nodes) {
    for (const NodeDef& node : nodes) {
      if (node.op != "Const" || !node.defect.ok() || !node.attrs.Has("value")) continue;
      const Tensor& value = node.attrs.GetTensor("value");
      const auto found = read.find(value.data<void>());
      if (found != read.end()) found->second = static_cast<int64_t>(value.bytes());
    }
  };
  add(graph.nodes);
  for (const auto& [name, function] : graph.functions) add(function.nodes);
  int64_t bytes = 0;
  for (const auto& [address, size] : read) bytes += size;
  return bytes;
}

Status GiveFirstValues(Session& session, const StepGraph& graph, const Request& request) {
  const std::shared_ptr<const Model> model = graph.model->latest();
  const NodeLookup nodes(model->graph.nodes);
  THAW_RETURN_IF_ERROR(StartSession(session));
  for (const auto& [node, value] : graph.unfrozen) {
    THAW_ASSIGN_OR_RETURN(const auto variables, VariablesOf(session, {nodes.Find(node)}));
    THAW_RETURN_IF_ERROR(variables[0]->Assign(value));
  }
  THAW_RETURN_IF_ERROR(RunInitializers(session, request));
  for (const OptimizerSlot& slot : graph.slots) {
    THAW_ASSIGN_OR_RETURN(const auto pair,
                          VariablesOf(session, {nodes.Find(slot.weight), nodes.Find(slot.node)}));
    THAW_ASSIGN_OR_RETURN(const Tensor weight, pair[0]->Read());
    THAW_RETURN_IF_ERROR(pair[1]->Assign(Tensor::Zeros(weight.dtype(), weight.shape())));
  }
  // As after restoring a checkpoint, which is what the forecast assumes.
  THAW_ASSIGN_OR_RETURN(const auto variables, GraphVariables(session));
  for (const GraphVariable& each : variables) each.variable->MoveTo(nullptr);
  return OkStatus();
}

// Runs the meters for as long as it lives.
class Metering {
 public:
  explicit Metering(const std::vector<std::unique_ptr<Device>>& devices) {
    for (const auto& device : devices)
      meters_.push_back(&dynamic_cast<Metered&>(device->allocator()).meter());
    for (MemoryMeter* meter : meters_) meter->Start();
  }
  ~Metering() { meters_.back()->Stop(); }  // The others are gone with their session.

  const std::vector<MemoryMeter*>& meters() const { return meters_; }

 private:
  static inline std::mutex one_at_a_time;
  std::lock_guard<std::mutex> lock_{one_at_a_time};
  std::vector<MemoryMeter*> meters_;
};

}  // namespace

Status MeasureMemory(const MemoryInquiry& inquiry, const MemoryHost& host,
                     std::vector<std::unique_ptr<Device>> devices, MemoryForecast& forecast) {
  const Metering metering(devices);
  Session session(inquiry.graph().model, host.registry, host.options, std::move(devices));
  THAW_RETURN_IF_ERROR(GiveFirstValues(session, inquiry.graph(), inquiry.request()));
  THAW_ASSIGN_OR_RETURN(const auto callable, session.Prepare(inquiry.request()));
  const std::vector<Tensor> feeds = inquiry.MakeUpFeeds();
  std::vector<Tensor> results;
  THAW_RETURN_IF_ERROR(session.Run(*callable, feeds, results));
  results.clear();

  THAW_RETURN_IF_ERROR(session.Prepare(inquiry.request()).status());  // It may have been forgotten.

  // Not through the session, which might set memory aside to record the run.
  const std::shared_ptr<const Plan> plan = PlanOf(*callable);
  for (MemoryMeter* meter : metering.meters()) meter->ForgetPeak();
  THAW_RETURN_IF_ERROR(Executor(plan, session.state(), false).Run(feeds, results));
  for (size_t i = 0; i < forecast.devices.size(); ++i) {
    const bool is_host = i + 1 == forecast.devices.size();
    forecast.devices[i].measured_bytes =
        metering.meters()[i]->peak() +
        (is_host ? BytesReadInPlace(session.model().graph, *plan) : 0);
  }
  return OkStatus();
}

}  // namespace thaw::impl
