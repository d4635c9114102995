#include "runtime/memory/residents.h"

#include <algorithm>

namespace thaw::impl {

Tensor Residents::AddConstant(const Tensor& constant, PhantomDevice& device) {
  if (!kPlain.contains(constant.dtype())) return constant;
  Resident*& resident = by_source_[{constant.data<void>(), constant.bytes()}];
  if (resident == nullptr || resident->value.dtype() != constant.dtype()) {
    device.ChargeTo(nullptr);
    resident = &residents_.emplace_back(Resident{IsWorthKnowing(constant.dtype(), constant.size())
                                                     ? constant.OnHost()
                                                     : device.CopyOf(constant),
                                                 &device, "constants"});
    by_address_[resident->value.data<void>()] = resident;
  }
  return resident->value.Reshaped(constant.shape());
}

Tensor Residents::ValueOf(const Variable& variable, PhantomDevice& device) {
  if (variable.is_initialized()) return *variable.Read();  // A temporary one, which the run made.
  Resident*& resident = by_variable_[&variable];
  if (resident != nullptr && resident->device == &device) return resident->value;
  const StatusOr<Shape> shape =
      resident != nullptr ? resident->value.shape() : find_shape_(variable);
  ThrowIfFailed(shape.status());
  if (resident == nullptr)
    resident = &residents_.emplace_back(Resident{.name = variable.name(), .variable = &variable});
  device.ChargeTo(nullptr);
  resident->value = device.Phantom(variable.dtype(), *shape);
  resident->device = &device;
  by_address_[resident->value.data<void>()] = resident;
  return resident->value;
}

void Residents::MarkOptimizerState(const Variable& variable) {
  const auto found = by_variable_.find(&variable);
  if (found != by_variable_.end()) found->second->use = MemoryUse::kOptimizerState;
}

Residents::Resident* Residents::Find(const Tensor& tensor) {
  const auto found = by_address_.find(tensor.data<void>());
  return found != by_address_.end() ? found->second : nullptr;
}

void Residents::NoteRead(const Tensor& tensor, const std::string& node) {
  Resident* resident = Find(tensor);
  if (resident == nullptr || std::exchange(resident->is_read, true)) return;
  if (resident->variable == nullptr) resident->name = node;
}

bool Residents::NotePacked(const Tensor& tensor, const std::string& node, int64_t bytes) {
  Resident* resident = Find(tensor);
  if (resident == nullptr) return false;
  if (resident->variable != nullptr && !frozen_.contains(resident->variable)) return false;
  if (resident->variable == nullptr) resident->name = node;
  resident->packed_bytes = std::max(resident->packed_bytes, bytes);
  return true;
}

void Residents::AddTo(const PhantomDevice& device, DeviceMemory& memory) const {
  for (const Resident& resident : residents_) {
    const auto bytes = static_cast<int64_t>(resident.value.bytes());
    const auto add = [&](MemoryUse use, int64_t amount) {
      if (amount > 0) memory.holders.push_back({resident.name, use, amount});
    };
    if (resident.device != &device) {
      // A GPU has only a copy of a variable that counts as a constant.
      if (&device == &host_ && frozen_.contains(resident.variable)) add(resident.use, bytes);
    } else if (resident.variable == nullptr && !resident.is_read && resident.packed_bytes > 0) {
      add(MemoryUse::kWeights, resident.packed_bytes);  // The packed form is the only one.
    } else {
      add(resident.use, bytes);
      add(MemoryUse::kPackedWeights, resident.packed_bytes);
    }
  }
}

}  // namespace thaw::impl
