// A log of scalars that TensorBoard opens.
#ifndef THAW_RUNTIME_TRAINING_EVENT_LOG_H_
#define THAW_RUNTIME_TRAINING_EVENT_LOG_H_

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <string>
#include <string_view>

#include "core/status.h"

namespace thaw::impl {

class EventLog {
 public:
  // A new file in `folder`. TensorBoard drops what older ones have from `first_step` on.
  static StatusOr<EventLog> Create(const std::string& folder, int64_t first_step);

  // It reaches the file with a later one, within seconds, or at the next Flush.
  Status Add(int64_t step, std::string_view tag, double value);
  Status Flush();

 private:
  explicit EventLog(std::string path);

  void WriteRecord(std::string_view bytes);

  std::string path_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  std::chrono::steady_clock::time_point flushed_;
};

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_TRAINING_EVENT_LOG_H_
