// From the attributes in a file to Attrs.
#ifndef THAW_GRAPH_FORMATS_ATTR_READER_H_
#define THAW_GRAPH_FORMATS_ATTR_READER_H_

#include <cstdint>

#include "core/attr.h"
#include "core/io/file.h"
#include "graph/formats/binary_parser.h"
#include "proto/graph.pb.h"

namespace thaw::impl {

using AttrEntries = google::protobuf::RepeatedPtrField<proto::AttrEntry>;

// One for each file, as it limits the memory that the file's constants may claim together.
class AttrReader {
 public:
  AttrReader(const FileBytes& file, const LargeContents& contents)
      : file_(file), contents_(contents) {}

  // Adds every attribute that can be read, and returns the first error. One whose name
  // starts with '_' is only a note, and causes none.
  Status ReadAll(const AttrEntries& entries, Attrs& attrs);
  StatusOr<Attr> Read(const proto::AttrValue& value);

  // Whether the tensor has one value throughout, and is too large to spell out on loading.
  bool IsLargeFill(const proto::TensorProto& message) const;

 private:
  StatusOr<Attr> ReadList(const proto::AttrValue::ListValue& list);
  StatusOr<Tensor> ReadTensor(const proto::TensorProto& message);
  StatusOr<FunctionRef> ReadFunctionRef(const proto::NameAttrList& message);
  // The memory that the tensor needs for elements that the file does not spell out.
  int64_t ImpliedBytes(const proto::TensorProto& message) const;

  const FileBytes& file_;
  const LargeContents& contents_;
  int64_t implied_bytes_left_ = int64_t{256} << 20;
};

}  // namespace thaw::impl

#endif  // THAW_GRAPH_FORMATS_ATTR_READER_H_
