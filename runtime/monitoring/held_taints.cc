#include "runtime/monitoring/held_taints.h"

#include <algorithm>
#include <string_view>

namespace thaw::impl {
namespace {

size_t HashOfBytes(const Tensor& tensor) {
  const Tensor host = tensor.OnHost();
  return std::hash<std::string_view>()({host.data<char>(), host.bytes()});
}

}  // namespace

void HeldTaints::Items::Add(size_t hash, const TaintPtr& taint) {
  by_hash.try_emplace(hash, taint);
  std::vector<Source> all = std::exchange(likeliest, {});
  all.insert(all.end(), taint->sources.begin(), taint->sources.end());
  for (const Flaw flaw : {Flaw::kNan, Flaw::kPositiveInfinity, Flaw::kNegativeInfinity}) {
    const Source* best = LikeliestSource(all, flaw);
    if (best->flaw == flaw) likeliest.push_back(*best);
  }
}

std::shared_ptr<HeldTaints::Items> HeldTaints::Find(const std::weak_ptr<Object>& holder) const {
  const auto found = items_.find(holder);
  return found != items_.end() ? found->second : nullptr;
}

void HeldTaints::Store(std::span<const std::weak_ptr<Object>> taken,
                       std::span<const TaintedValue> inputs, std::span<const Tensor> outputs) {
  // A variant is a value, so a node gives a new one. A resource is changed where it is.
  std::vector<std::weak_ptr<Object>> holders;
  for (const Tensor& output : outputs) {
    if (output.dtype() == DType::kVariant && ObjectOf<Object>(output) != nullptr)
      holders.emplace_back(output.scalar<ObjectPtr>());
  }
  const bool gives_variant = !holders.empty();
  if (!gives_variant) {
    const auto first =
        std::ranges::find_if(taken, [](const auto& each) { return !each.expired(); });
    if (first == taken.end()) return;
    holders.push_back(*first);
  }

  std::shared_ptr<Items> items = Find(holders.front());
  for (size_t i = 0; i < inputs.size(); ++i) {
    const std::shared_ptr<Items> other = Find(taken[i]);
    if (items == nullptr) items = other;
    if (other != nullptr && other != items) {
      for (const auto& [hash, taint] : other->by_hash) items->Add(hash, taint);
    }
  }
  for (const auto& [value, taint] : inputs) {
    if (taint == nullptr || !value.has_value()) continue;
    if (items == nullptr) items = std::make_shared<Items>();
    items->Add(HashOfBytes(value), taint);
  }
  if (items == nullptr) return;
  for (const std::weak_ptr<Object>& holder : holders) items_[holder] = items;
}

TaintPtr HeldTaints::FindItem(const std::weak_ptr<Object>& holder, const Tensor& value) const {
  const std::shared_ptr<Items> items = Find(holder);
  if (items == nullptr) return nullptr;
  const auto found = items->by_hash.find(HashOfBytes(value));
  const bool is_held =
      found != items->by_hash.end() && std::ssize(found->second->elements) == value.size();
  return is_held ? found->second : nullptr;
}

TaintPtr HeldTaints::Summary(const std::weak_ptr<Object>& holder) const {
  const std::shared_ptr<Items> items = Find(holder);
  return items != nullptr ? std::make_shared<const Taint>(Taint{items->likeliest}) : nullptr;
}

}  // namespace thaw::impl
