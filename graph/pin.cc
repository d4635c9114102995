#include "graph/pin.h"

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"

namespace thaw::impl {
namespace {

constexpr char kLeaderAttr[] = "_pinned_leader";

bool ParsePinPart(const std::string& part, DevicePin& pin) {
  std::vector<std::string> fields = absl::StrSplit(part, ':');
  if (fields[0] == "job" || fields[0] == "replica" || fields[0] == "task") {
    if (fields.size() != 2) return false;
    const std::string& value = fields[1];
    const bool is_local = value == "*" || value == "0" || value == "localhost" || value == "local";
    pin.is_remote = pin.is_remote || !is_local;
    return true;
  }
  if (fields[0] == "device") fields.erase(fields.begin());
  if (fields.empty() || fields.size() > 2) return false;
  if (fields[0] != "*") pin.type = absl::AsciiStrToUpper(fields[0]);
  if (fields.size() == 1 || fields[1] == "*") return true;
  return absl::SimpleAtoi(fields[1], &pin.index.emplace());
}

std::string_view OwnOrLeadersPin(const Node& node) {
  return node.pin.empty() ? LeaderOf(node).pin : std::string_view(node.pin);
}

}  // namespace

std::optional<DevicePin> DevicePin::Parse(std::string_view text) {
  DevicePin pin;
  const std::vector<std::string> parts = absl::StrSplit(std::string(text), '/', absl::SkipEmpty());
  for (const std::string& part : parts) {
    if (!ParsePinPart(part, pin)) return std::nullopt;
  }
  return pin;
}

bool DevicePin::Matches(const DeviceName& device) const {
  return (type.empty() || type == device.type) && index.value_or(device.index) == device.index;
}

std::string InheritPin(const std::string& own, const std::string& caller) {
  if (own.empty()) return caller;
  if (caller.empty() || own == caller) return own;
  const std::optional<DevicePin> inner = DevicePin::Parse(own);
  const std::optional<DevicePin> outer = DevicePin::Parse(caller);
  if (!inner || !outer || inner->is_remote || outer->type.empty()) return own;
  if (!inner->type.empty() && inner->type != outer->type) return own;
  return inner->index ? Cat("/device:", outer->type, ":", *inner->index) : caller;
}

std::vector<std::string_view> ColocationLeaders(const Attrs& attrs) {
  constexpr std::string_view kPrefix = "loc:@";
  std::vector<std::string_view> names;
  const Attr* classes = attrs.Find("_class");
  if (classes == nullptr || !classes->is_list() || classes->kind() != AttrKind::kString) return {};
  for (const std::string_view name : classes->list<std::string>()) {
    if (name.starts_with(kPrefix)) names.push_back(name.substr(kPrefix.size()));
  }
  return names;
}

void NoteLeader(Node& follower, const PinnedLeader& leader) {
  follower.call.attrs.Set(
      kLeaderAttr, Attr::ListOf(std::vector{std::string(leader.name), std::string(leader.pin)}));
}

PinnedLeader LeaderOf(const Node& follower) {
  const Attr* note = follower.attrs().Find(kLeaderAttr);
  if (note == nullptr || !note->is_list() || note->kind() != AttrKind::kString ||
      note->size() != 2) {
    return {};
  }
  return {note->list<std::string>()[0], note->list<std::string>()[1]};
}

void CopyPin(const Node& from, Node& to) {
  to.pin = from.pin;
  to.site = from.site;
  for (const char* name : {"_class", kLeaderAttr}) {
    if (const Attr* attr = from.attrs().Find(name)) to.call.attrs.Set(name, *attr);
  }
}

bool HaveSamePin(const Node& a, const Node& b) { return OwnOrLeadersPin(a) == OwnOrLeadersPin(b); }

}  // namespace thaw::impl
