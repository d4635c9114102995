#include "runtime/memory/ledger.h"

namespace thaw::impl {

int Ledger::AccountOf(const std::string& node, MemoryUse use, bool is_estimate) {
  const auto [entry, is_new] = numbers_.try_emplace({&node, use, is_estimate}, accounts_.size());
  if (is_new) accounts_.push_back({&node, use, is_estimate});
  return entry->second;
}

void Ledger::Charge(int account, int64_t bytes) {
  Account& charged = accounts_[account];
  if (charged.noted_peak != peak_) {
    charged.noted_peak = peak_;
    charged.at_peak = charged.live;
  }
  charged.live += bytes;
  live_ += bytes;
  if (live_ <= peak_) return;
  peak_ = live_;
  peak_node_ = charged.node;
}

void Ledger::AddPeakTo(DeviceMemory& memory) const {
  if (peak_node_ != nullptr) memory.peak_node = *peak_node_;
  for (const Account& account : accounts_) {
    const int64_t bytes = account.noted_peak == peak_ ? account.at_peak : account.live;
    if (bytes > 0)
      memory.holders.push_back({*account.node, account.use, bytes, account.is_estimate});
  }
}

}  // namespace thaw::impl
