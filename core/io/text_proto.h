// The text form of Protocol Buffers.
#ifndef THAW_CORE_IO_TEXT_PROTO_H_
#define THAW_CORE_IO_TEXT_PROTO_H_

#include <string_view>

#include "core/status.h"

namespace google::protobuf {
class Message;
}  // namespace google::protobuf

namespace thaw::impl {

// `text` is the bytes of a file, in any form that DecodeTextFile takes.
// An error gives its line and column. A field that `message` lacks is one, except inside
// `proto::Unread`, so that a slip in a file edited by hand is not dropped in silence.
Status ParseTextProto(std::string_view text, google::protobuf::Message& message);

}  // namespace thaw::impl

#endif  // THAW_CORE_IO_TEXT_PROTO_H_
