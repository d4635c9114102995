// Parses a binary model without copying its weights.
#ifndef THAW_GRAPH_FORMATS_BINARY_PARSER_H_
#define THAW_GRAPH_FORMATS_BINARY_PARSER_H_

#include <map>
#include <string_view>

#include "core/status.h"
#include "proto/tensor.pb.h"

namespace thaw::impl {

// The `tensor_content` of large tensors, which stays in the file instead of their messages.
using LargeContents = std::map<const proto::TensorProto*, std::string_view>;

// The library would copy every field, and stops at 2 GB. So this descends into large fields
// by itself, and hands the library only the small ones between them.
Status ParseBinaryProto(std::string_view bytes, google::protobuf::Message& message,
                        LargeContents& contents, size_t large_bytes = size_t{16} << 10);

}  // namespace thaw::impl

#endif  // THAW_GRAPH_FORMATS_BINARY_PARSER_H_
