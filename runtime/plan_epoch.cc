#include "runtime/plan_epoch.h"

#include <atomic>

namespace thaw::impl {
namespace {

std::atomic<int64_t> plan_epoch = 0;
thread_local int compilations_in_progress = 0;

}  // namespace

void OutdatePlans() { ++plan_epoch; }
int64_t PlanEpoch() { return plan_epoch; }

CompilingScope::CompilingScope() { ++compilations_in_progress; }
CompilingScope::~CompilingScope() { --compilations_in_progress; }
bool CompilingScope::IsActive() { return compilations_in_progress > 0; }

}  // namespace thaw::impl
