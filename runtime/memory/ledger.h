// Who holds how much of one device's memory in a dry run, and who did at its peak.
#ifndef THAW_RUNTIME_MEMORY_LEDGER_H_
#define THAW_RUNTIME_MEMORY_LEDGER_H_

#include <cstdint>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "runtime/memory/forecast.h"

namespace thaw::impl {

class Ledger {
 public:
  // `node` must outlive the ledger.
  int AccountOf(const std::string& node, MemoryUse use, bool is_estimate);
  // Negative bytes are given back.
  void Charge(int account, int64_t bytes);

  int64_t live_bytes() const { return live_; }
  void AddPeakTo(DeviceMemory& memory) const;

 private:
  // Each notes its share of a peak only when it next changes, so a new peak costs nothing.
  struct Account {
    const std::string* node;
    MemoryUse use;
    bool is_estimate;
    int64_t live = 0;
    int64_t at_peak = 0;
    int64_t noted_peak = -1;
  };

  std::map<std::tuple<const std::string*, MemoryUse, bool>, int> numbers_;
  std::vector<Account> accounts_;
  int64_t live_ = 0;
  int64_t peak_ = 0;
  const std::string* peak_node_ = nullptr;
};

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_MEMORY_LEDGER_H_
