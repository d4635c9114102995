#include "core/session_state.h"

namespace thaw::impl {

std::shared_ptr<void> SessionState::FindOrCreateAny(
    const std::string& key, absl::FunctionRef<std::shared_ptr<void>()> make) {
  const std::lock_guard lock(objects_mutex_);
  std::shared_ptr<void>& object = objects_[key];
  if (object == nullptr) object = make();
  return object;
}

std::shared_ptr<const void> SessionState::Derive(
    const Tensor& constant, std::string_view tag,
    absl::FunctionRef<std::shared_ptr<const void>()> make) {
  const std::string key = Cat(reinterpret_cast<uintptr_t>(constant.data<void>()), constant, tag);
  const std::lock_guard lock(derived_mutex_);
  Derived& entry = derived_[key];
  std::shared_ptr<const void> value = entry.value.lock();
  if (value == nullptr) {
    value = make();
    entry = {constant, value};
  }
  return value;
}

void SessionState::ForgetUnusedConstants() {
  const std::lock_guard lock(derived_mutex_);
  std::erase_if(derived_, [](const auto& item) {
    return item.second.value.expired() || item.second.source.is_exclusive();
  });
}

}  // namespace thaw::impl
