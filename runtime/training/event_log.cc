#include "runtime/training/event_log.h"

#include <cerrno>
#include <cstring>

#include "core/io/crc32c.h"
#include "proto/event.pb.h"

namespace thaw::impl {
namespace {

double SecondsSince1970() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

proto::Event EventAt(int64_t step) {
  proto::Event event;
  event.set_wall_time(SecondsSince1970());
  event.set_step(step);
  return event;
}

template <typename T>
std::string_view BytesOf(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

}  // namespace

EventLog::EventLog(std::string path)
    : path_(std::move(path)), file_(std::fopen(path_.c_str(), "wxe"), std::fclose) {}

StatusOr<EventLog> EventLog::Create(const std::string& folder, int64_t first_step) {
  // TensorBoard reads the files in the order of their names.
  EventLog log(Cat(folder, "/events.out.tfevents.", std::to_string(SecondsSince1970()), ".thaw"));
  if (log.file_ == nullptr) {
    return PermissionDenied("cannot write '", log.path_, "': ", std::strerror(errno));
  }
  proto::Event version = EventAt(0);
  version.set_file_version("brain.Event:2");
  log.WriteRecord(version.SerializeAsString());
  proto::Event start = EventAt(first_step);
  start.mutable_session_log()->set_status(proto::Event::SessionLog::START);
  log.WriteRecord(start.SerializeAsString());
  THAW_RETURN_IF_ERROR(log.Flush());
  return log;
}

Status EventLog::Add(int64_t step, std::string_view tag, double value) {
  constexpr std::chrono::seconds kLongestDelay(2);
  proto::Event event = EventAt(step);
  proto::Event::Summary::Value& scalar = *event.mutable_summary()->add_value();
  scalar.set_tag(std::string(tag));
  scalar.set_simple_value(static_cast<float>(value));
  WriteRecord(event.SerializeAsString());
  return std::chrono::steady_clock::now() - flushed_ > kLongestDelay ? Flush() : OkStatus();
}

Status EventLog::Flush() {
  flushed_ = std::chrono::steady_clock::now();
  if (std::fflush(file_.get()) == 0 && std::ferror(file_.get()) == 0) return OkStatus();
  return DataLoss("cannot write '", path_, "': ", std::strerror(errno));
}

// A record is its length and its bytes, each followed by a checksum.
void EventLog::WriteRecord(std::string_view bytes) {
  const uint64_t length = bytes.size();
  for (std::string_view part : {BytesOf(length), bytes}) {
    const uint32_t checksum = MaskCrc(Crc32c(part));
    std::fwrite(part.data(), 1, part.size(), file_.get());
    std::fwrite(&checksum, sizeof checksum, 1, file_.get());
  }
}

}  // namespace thaw::impl
